#pragma once

// One sync pass over a mailbox of any format, and the training that results from it.
//
// The caller lists every message, opens those for which `add_listed_message` returns true, and then
// calls `commit`. Only `commit` locks the store, and it is atomic. Each message's sync entry
// records one of these states:
//
// - waiting: no user action yet. It is reopened when its `TrainingDelay` ends.
// - processed: no training is pending. It is reopened only if it is moved or marked, or if the
// tokenizer version has changed.
// - absent: not in any folder used for training. The entry is retained for `kAbsentEntryRetention`,
// in case the message reappears.
//
// Known limit: a move that is undone between two passes is not detected, and causes no training.

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sync/feedback/feedback_learner.hpp"

namespace chaff::feedback {

inline constexpr std::chrono::days kAbsentEntryRetention{30};

/// The folder roles in which a message was seen, in this pass or an earlier one.
struct MessageHistory {
  PerClass<bool> has_copy_with_role;
  /// When it last left a folder, or the filter moved it or began to; 0 if never.
  std::int64_t last_move_time = 0;

  [[nodiscard]] bool is_empty() const {
    return last_move_time == 0 && !has_copy_with_role.spam && !has_copy_with_role.ham;
  }
};

class SyncPass {
 public:
  /// `mailbox_name` is the key of the mailbox's sync state in the store. `folders` are all of its
  /// folders, regardless of their role.
  SyncPass(const training::StoreOptions& store_options, std::string mailbox_name,
           std::span<const ListedFolder> folders, const SyncPassOptions& options,
           pipeline::Observer& observer);

  /// Returns whether the message has to be opened.
  bool add_listed_message(const ListedMessage& listing);
  /// Pipeline worker step for an opened message. Thread-safe.
  void prepare_job(pipeline::Job& job) const;
  void add_opened_message(const ListedMessage& listing, const MessageDetails& details,
                          const pipeline::Job& job);
  /// For new mail in the inbox that is classified after this pass, and learned in a later one.
  void add_delivered_message(const pipeline::Job& job);

  /// For a mailbox with one account. Call this only after all messages have been listed.
  MessageHistory get_history(std::uint64_t message_digest);
  /// Records that some messages requested by `add_listed_message` are deferred to a later pass.
  void mark_partial() { is_partial_ = true; }

  /// Returns nullopt if a concurrent pass over this mailbox committed first; the caller must then
  /// retry. The report omits suspected mislabels: see `find_suspected_mislabels`.
  std::optional<SyncPassReport> commit();
  /// After `commit`: the labels of the listed messages that are suspected mislabels, by key.
  [[nodiscard]] boost::unordered_flat_map<std::uint64_t, Label> find_suspected_mislabels() const;

 private:
  [[nodiscard]] bool needs_reopening(const store::SyncEntry& entry,
                                     const ListedMessage& listing) const;
  [[nodiscard]] bool has_changes() const;
  void retain_unlisted_entries();

  training::StoreOptions store_options_;
  std::string mailbox_name_;
  SyncPassOptions options_;
  pipeline::Observer& observer_;
  store::State store_state_;
  MailboxHistory history_;
  std::vector<bool> is_replaced_;  // Per previous entry: the next state will have its key.
  store::SyncState next_state_;
  PassObservations observations_;
  PerClass<boost::unordered_flat_set<std::uint64_t>> opened_digests_by_role_;
  std::optional<boost::unordered_flat_map<std::uint64_t, MessageHistory>> histories_;
  bool has_keyword_changes_ = false;
  bool is_partial_ = false;
};

}  // namespace chaff::feedback
