#pragma once

// The training policy: which label wins, when weights are computed, and when a store is refitted or
// pruned. After a refit the counts depend only on the set of records, not on their order. A record
// is in one of three states:
//
// - pending: in the training set with zero weight, so it does not affect scores yet.
// - weighted: against the counts at that time; the weight becomes stale as the store grows.
// - fitted: weighted against all other records, by a refit.
//
// Known limit: a refit run by a command holds the store's write lock, which blocks other writers.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "engine/inference/classifier.hpp"
#include "engine/inference/sender_history.hpp"
#include "engine/pipeline/observer.hpp"
#include "engine/pipeline/pipeline.hpp"
#include "engine/training/store_transaction.hpp"
#include "store/events.hpp"

namespace chaff::training {

enum class LearnOutcome : std::uint8_t {
  added,
  corrected,
  known,
  /// The record had the same label, unverified, and is now verified.
  confirmed,
  /// The unverified label contradicts a verified record, which is kept.
  overruled,
};

/// Every interface changes a store through this class. All changes take effect at `commit`, or none
/// do.
class Trainer {
 public:
  Trainer(const StoreOptions& options, store::IfMissing if_missing, pipeline::Observer& observer);

  /// Adds a message to the training set. It affects scores after `compute_pending_weights`.
  LearnOutcome learn_message(pipeline::MessageKey message_key, Label label,
                             LabelConfidence confidence, const Features& features);
  /// Replaces the features of a record from an older tokenizer version with `features`. Its label
  /// and label status are unchanged.
  void update_features(pipeline::MessageKey message_key, const Features& features);
  std::optional<store::TrainingRecord> find_record(pipeline::MessageKey message_key);

  /// Returns whether the message had been learned. Records an event so that "chaff sync" does not
  /// learn it again.
  bool forget_message(pipeline::MessageKey message_key, std::optional<Label> required_label = {});
  /// Removes the record if it is unverified, and returns whether it did. The message may be learned
  /// again.
  bool remove_unverified_record(std::uint64_t message_digest);

  /// Computes the weights of pending records, or refits if enough records have changed since the
  /// last refit.
  void compute_pending_weights();
  /// Recomputes all weights and counts from the training set. Corrupt records are removed, with a
  /// warning.
  void refit();
  /// Computes pending weights and commits the transaction. No changes are allowed afterwards.
  void commit();

  /// Returns a classifier that sees this trainer's uncommitted changes, and must not outlive it.
  inference::Classifier make_classifier(inference::ClassifierOptions classifier_options);

  /// Whether enough records have changed for a refit. For callers that use `RefitPolicy::deferred`.
  [[nodiscard]] bool needs_refit() const;
  /// Number of records removed because of the message limit.
  [[nodiscard]] std::int64_t get_pruned_count() const { return pruned_count_; }
  [[nodiscard]] std::int64_t get_retokenized_count() const { return retokenized_count_; }
  [[nodiscard]] const StoreOptions& get_options() const { return options_; }
  StoreTransaction& get_transaction() { return transaction_; }
  /// Includes the uncommitted changes, and the site store's data.
  inference::SenderHistory get_sender_history() {
    return {&transaction_, options_.site_store.get()};
  }
  AddressBook& get_address_book() { return transaction_.get_address_book(); }

 private:
  [[nodiscard]] bool should_refit_now() const;
  void warn_of_removed_rows(std::span<const std::string> rows);

  StoreOptions options_;
  pipeline::Observer& observer_;
  StoreTransaction transaction_;
  bool should_enforce_limit_ = false;
  bool may_prune_ = false;
  std::int64_t pruned_count_ = 0;
  std::int64_t retokenized_count_ = 0;
};

}  // namespace chaff::training
