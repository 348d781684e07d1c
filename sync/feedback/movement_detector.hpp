#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <chrono>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "sync/feedback/feedback_rules.hpp"
#include "sync/feedback/mailbox_history.hpp"

namespace chaff::feedback {

/// Moving more messages than this from Junk to one folder other than the inbox is a bulk move.
inline constexpr std::size_t kMaxMovesFromJunk = 10;
/// Moves that are at most this far apart belong to one bulk move, even in different sync passes.
inline constexpr std::chrono::hours kBulkMoveWindow{2};

/// Whether the message of `entry` left Junk within `kBulkMoveWindow` of `time`, in seconds since
/// 1970.
inline bool has_left_junk_near(const store::SyncEntry& entry, std::int64_t time) {
  return entry.junk_exit != store::JunkExit::none &&
         std::chrono::seconds(std::abs(entry.arrival_time - time)) <= kBulkMoveWindow;
}

/// Infers how each opened message reached its folder, and who moved it. Messages are matched by
/// digest within their account, because a move or a folder rename changes their names.
class MovementDetector {
 public:
  /// `entries[i]` is the current state of `messages[i]`.
  MovementDetector(const MailboxHistory& history, std::span<const OpenedMessage> messages,
                   std::span<const store::SyncEntry> entries);

  /// Sets the movement, the previous entry and the filter's move in `signals`, whose entry and
  /// record must be set.
  void detect_movement(const OpenedMessage& message, FeedbackSignals& signals) const;

  /// Whether this pass has opened a copy of the message of `entry` in a folder of its account with
  /// `role`.
  [[nodiscard]] bool has_opened_copy(const store::SyncEntry& entry, Label role) const;

  /// Whether a delivery rule evidently moves mail with a spam verdict to Junk.
  [[nodiscard]] bool is_tagged_spam_delivered_to_junk() const {
    return is_tagged_spam_delivered_to_junk_;
  }

 private:
  // The previous sync entries of one message, by role.
  struct PreviousEntries {
    PerClass<const store::SyncEntry*> absent;
    PerClass<const store::SyncEntry*> present;
  };

  void infer_delivery_rules(std::span<const store::SyncEntry> entries);
  [[nodiscard]] std::pair<Movement, const store::SyncEntry*> match_by_digest(
      const store::SyncEntry& entry) const;
  void detect_filter_move(const OpenedMessage& message, FeedbackSignals& signals) const;
  [[nodiscard]] bool was_moved_unseen(const OpenedMessage& message,
                                      const FeedbackSignals& signals) const;

  const MailboxHistory& history_;
  boost::unordered_flat_map<std::uint64_t, PreviousEntries> entries_by_digest_;
  PerClass<boost::unordered_flat_set<std::uint64_t>> opened_digests_;
  bool is_tagged_spam_delivered_to_junk_ = false;
  bool has_other_delivery_filter_ = false;
};

/// Marks the moves out of Junk in `all_signals` that are part of a bulk move, and returns one entry
/// for each such move. Servers and clients recreate Junk as soon as it is renamed, and some users
/// empty it into an archive. Neither case has the inbox as its destination.
std::vector<store::SyncEntry> mark_bulk_moves(const MailboxHistory& history,
                                              std::span<const OpenedMessage> messages,
                                              std::span<FeedbackSignals> all_signals);

}  // namespace chaff::feedback
