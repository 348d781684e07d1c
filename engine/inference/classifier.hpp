#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "classify/hyperparameters.hpp"
#include "engine/inference/classification_result.hpp"
#include "engine/inference/explanation.hpp"
#include "engine/inference/parsed_message.hpp"
#include "engine/inference/sender_lists.hpp"
#include "engine/inference/sender_standing.hpp"
#include "engine/inference/store_reader.hpp"
#include "mail/mailbox/item.hpp"

namespace chaff::inference {

/// All inputs to a verdict other than the message and the stores.
struct ClassifierOptions {
  classify::Cutoffs cutoffs;
  std::shared_ptr<const SenderOptions> sender_options = std::make_shared<SenderOptions>();
  /// Non-default values are only for hyperparameter search.
  classify::Hyperparameters hyperparameters;
};

/// A table row has a category column that the store has never learned.
class UnknownColumnError : public Error {
 public:
  UnknownColumnError(std::string_view row_name, std::string_view column);
};

/// Classifies messages against a store. Every interface uses this class, evaluation included.
/// Thread-safe if its stores are.
class Classifier {
 public:
  /// The counts of `user_store` are added to those of `site_store`. Either may be null, but not
  /// both.
  Classifier(std::shared_ptr<CountSource> site_store, std::shared_ptr<StoreReader> user_store,
             ClassifierOptions classifier_options)
      : site_store_(std::move(site_store)),
        user_store_(std::move(user_store)),
        classifier_options_(std::move(classifier_options)) {
    if (!site_store_) site_store_ = std::exchange(user_store_, nullptr);
  }
  /// For a process that does not write to any store.
  Classifier(const std::string& store_path, ClassifierOptions classifier_options)
      : Classifier(std::make_shared<StoreReader>(store_path, store::Access::read_without_index),
                   nullptr, std::move(classifier_options)) {}

  /// `user_address` is the recipient for whom `item` is classified; empty if unknown.
  ClassificationResult classify_message(const mailbox::Item& item,
                                        std::string_view user_address = {});
  /// Equivalent to calling `classify_message` on each item with no user address, but faster until
  /// the counts are loaded into memory.
  std::vector<ClassificationResult> classify_messages(std::span<const mailbox::Item> items);
  Explanation explain_message(const mailbox::Item& item, std::string_view user_address = {});
  /// `message` and `features` must have been extracted for this store's model.
  ClassificationResult classify_parsed(const ParsedMessage& message,
                                       std::string_view user_address = {});
  /// For a message that has been tokenized for training. No sender rule applies if `sender_header`
  /// is empty.
  ClassificationResult classify_features(const Features& features,
                                         const mail::SenderHeader& sender_header = {});

 private:
  struct Analysis;

  [[nodiscard]] ParseOptions get_parse_options() const;
  Analysis analyze_message(const ParsedMessage& message, LookupResult site_lookup,
                           std::string_view user_address);
  Analysis analyze_spam_report(const ParsedSpamReport& report, Analysis whole_message);
  Analysis score_features(const Features& features, LookupResult site_lookup);
  [[nodiscard]] classify::ScoringInput make_scoring_input(const Features& features,
                                                          const LookupResult& lookup) const;
  void merge_user_counts(const Features& features, Analysis& analysis);
  void apply_sender_rules(const mail::SenderHeader& header, std::string_view user_address,
                          const Features& features, Analysis& analysis);
  [[nodiscard]] bool is_shared_sender_suspect(const Features& features,
                                              const Analysis& analysis) const;

  std::shared_ptr<CountSource> site_store_;
  std::shared_ptr<StoreReader> user_store_;
  ClassifierOptions classifier_options_;
};

}  // namespace chaff::inference
