#pragma once

// The only code that writes training records. Invariant: after each commit the counts equal the sum
// over the training set, and the sketches match its verified records. It contains no policy: see
// Trainer for what is learned, and when weights are computed.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/inference/count_source.hpp"
#include "engine/training/address_book.hpp"
#include "engine/training/sample_weighter.hpp"
#include "engine/training/store_options.hpp"
#include "engine/training/working_counts.hpp"
#include "engine/training/working_sketches.hpp"
#include "store/journal.hpp"
#include "store/open.hpp"
#include "store/schema.hpp"

namespace chaff::training {

/// Returns a timestamp later than that of `old_record`, even if that came from a server whose clock
/// is ahead.
std::int64_t get_next_timestamp(const std::optional<store::TrainingRecord>& old_record);

/// One write transaction on a store: all changes take effect at `commit`, or none do. It blocks
/// other writers for its lifetime, but never readers. As a `CountSource`, it includes its
/// uncommitted changes.
class StoreTransaction : public inference::CountSource {
 public:
  /// Creates or migrates the schema if necessary. With `RefitPolicy::immediate`, also removes
  /// corrupt rows.
  StoreTransaction(const StoreOptions& options, store::IfMissing if_missing);
  ~StoreTransaction() override;

  /// Adds a local `record` with zero weights. It is journaled once it has its weights.
  void add_pending_record(const store::TrainingRecord& record, const Features& features);
  /// Removes `record`, and journals the removal.
  void forget_record(const store::TrainingRecord& record);
  /// Gives `record` a new timestamp, so that it overrides the record of a near-duplicate, and any
  /// older label that the cluster has not yet replicated.
  void touch_record(const store::TrainingRecord& record);
  void set_message_limit(std::int64_t max_messages);

  /// These four do not journal their change.
  void insert_record(store::TrainingRecord record, const Features& features);
  void remove_record(const store::TrainingRecord& record);
  /// Requires the same row, label and features in both records.
  void replace_record(const store::TrainingRecord& old_record,
                      const store::TrainingRecord& new_record);
  void apply_message_limit(std::int64_t max_messages);

  /// Computes the weights of the pending records against the current counts.
  void compute_pending_weights();
  /// Applies a `fit` that was computed from `snapshot_database`, which is this store or an earlier
  /// snapshot of it. Records learned since the snapshot keep their weights.
  void apply_fit(FitResult fit, store::Database& snapshot_database);
  /// No changes are allowed afterwards.
  void commit();

  [[nodiscard]] std::shared_ptr<const store::State> get_state() const override;
  std::vector<inference::LookupResult> read(std::span<const Features* const> messages) override;
  using CountSource::read;
  /// Excludes the site store's counts.
  std::vector<Counts> read_tallies(std::span<const FeatureId> ids) override {
    return counts_.read_own_counts(ids);
  }
  std::vector<store::Contact> read_contacts(std::span<const FeatureId> row_ids) override;
  /// Applies the address book's pending actions, so that `read_contacts` returns their result.
  void flush_contacts();

  /// Returns the score from the counts alone, without loading the sketches.
  double compute_text_score(const Features& features) {
    return classify::compute_score(counts_.make_scoring_input(features)).get_total();
  }

  /// Whether the migration has left the counts to be rebuilt.
  [[nodiscard]] bool needs_refit() const { return upgrade_.needs_refit; }
  /// The corrupt rows that were removed on opening.
  [[nodiscard]] const std::vector<std::string>& get_removed_rows() const { return removed_rows_; }
  [[nodiscard]] std::int64_t get_pending_count() const { return std::ssize(pending_digests_); }
  [[nodiscard]] PerClass<std::int64_t> get_changes_since_refit() const {
    return state_.changes_since_refit;
  }
  [[nodiscard]] std::int64_t get_max_messages() const { return get_message_limit(state_); }
  [[nodiscard]] const Model& get_model() const { return state_.model; }
  [[nodiscard]] const Totals& get_totals() const { return counts_.get_totals(); }
  AddressBook& get_address_book() { return address_book_; }
  store::Journal& get_journal() { return journal_; }
  /// For reading, and for writing the tables that do not depend on the training set: events,
  /// metadata and the outbox.
  store::Database& get_database() { return *database_; }

 private:
  void update_row(const store::TrainingRecord& old_record, const store::TrainingRecord& new_record);
  void subtract_counts(const store::TrainingRecord& record);
  void count_change(Label label);
  void record_refit();

  std::unique_ptr<store::Database> database_;
  std::optional<store::Transaction> transaction_;
  bool is_new_;
  store::State state_;
  store::UpgradeResult upgrade_;
  std::vector<std::string> removed_rows_;
  WorkingCounts counts_;
  WorkingSketches sketches_;
  store::Journal journal_;
  AddressBook address_book_;
  bool is_dirty_ = upgrade_.was_migrated;
  std::vector<std::uint64_t> pending_digests_;  // Changed since weights were last computed.
  std::int64_t change_count_ = 0;
  Features features_;  // Buffer: the features of the last record read.
};

}  // namespace chaff::training
