#pragma once

// Applies the feedback rules to the messages that one sync pass has opened, in one transaction.

#include <boost/unordered/unordered_flat_set.hpp>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/training/train.hpp"
#include "sync/feedback/movement_detector.hpp"
#include "sync/feedback/sender_evidence.hpp"

namespace chaff::feedback {

inline constexpr std::chrono::days kDefaultGracePeriod{7};

struct SyncPassOptions {
  /// Delay before mail with no user action is learned.
  std::chrono::seconds grace_period = kDefaultGracePeriod;
  bool dry_run = false;
  /// Whether to relearn messages that were forgotten or pruned.
  bool reread = false;
};

struct PlannedChange {
  std::string source;
  std::uint32_t folder_id = 0;
  Label label;
  std::optional<training::LearnOutcome> outcome;  // Unset during the grace period.
};

struct SyncPassReport : training::TrainReport {
  std::int64_t waiting_count = 0;
  std::vector<PlannedChange> planned_changes;  // Only in a dry run.
};

/// The result of listing and opening a mailbox.
struct PassObservations {
  std::int64_t start_time = std::time(nullptr);
  std::vector<OpenedMessage> messages;
  training::FeatureSpool spool;
  /// By sender, the number of authenticated new messages in the inbox that are not among
  /// `messages`.
  boost::unordered_flat_map<mail::ContactKey, std::int64_t> accepted_counts;
};

class FeedbackLearner {
 public:
  FeedbackLearner(training::Trainer& trainer, const MailboxHistory& history,
                  PassObservations& observations, const SyncPassOptions& options,
                  pipeline::Observer& observer);

  /// `entries` holds the entries of the messages that were not opened, including absent ones.
  /// Updates them, and appends those of the opened messages.
  SyncPassReport learn_messages(std::vector<store::SyncEntry>& entries) &&;

 private:
  void collect_signals();
  void inherit_previous_state(const OpenedMessage& message, FeedbackSignals& signals) const;
  void revert_keyword_label(const OpenedMessage& message, FeedbackSignals& signals);
  void revert_earlier_moves(const store::SyncEntry& bulk_move, std::span<store::SyncEntry> entries);
  void classify_messages(std::span<const std::size_t> indices);
  void apply_feedback(std::size_t index);
  std::optional<training::LearnOutcome> learn_message(const OpenedMessage& message,
                                                      const Features& features,
                                                      const FeedbackSignals& signals,
                                                      const FeedbackDecision& decision);
  void withdraw_junk_of_trusted_senders(const SenderEvidence& evidence,
                                        std::span<const store::SyncEntry> entries);
  void withdraw_deleted_ham(const SenderEvidence& evidence, std::span<store::SyncEntry> entries);
  [[nodiscard]] bool is_sender_protected(const OpenedMessage& message) const;
  [[nodiscard]] bool is_trained() const;

  training::Trainer& trainer_;
  const MailboxHistory& history_;
  PassObservations& observations_;
  const SyncPassOptions& options_;
  pipeline::Observer& observer_;
  std::vector<FeedbackSignals> signals_;  // Parallel to `observations_.messages`.
  boost::unordered_flat_set<std::uint64_t> new_ham_digests_;
  boost::unordered_flat_set<std::uint64_t> false_positive_digests_;
  bool is_tagged_spam_delivered_to_junk_ = false;
  std::size_t applied_count_ = 0;
  SyncPassReport report_;
};

}  // namespace chaff::feedback
