#pragma once

// Decides which new messages the filter may move, and to which folder. No I/O.
//
// A message that the user moves gets a new UID, as new mail does, and must stay in the folder that
// the user chose. Usually its message digest identifies it. If it was delivered and moved between
// two scans, the remaining signals are its INTERNALDATE and the UID gap in its source folder.

#include <cstdint>
#include <string_view>

#include "engine/inference/classification_result.hpp"
#include "store/imap_state.hpp"
#include "sync/feedback/sync_pass.hpp"

namespace chaff::account {

/// Returns whether the message arrived well after an earlier copy was moved. The same spam is often
/// sent twice.
bool is_redelivered(const feedback::MessageHistory& history, std::int64_t arrival_time);

/// Returns whether a message with a new UID may have been delivered since `last_cycle_time`.
bool is_possibly_new(const feedback::MessageHistory& history, Label folder_label,
                     std::int64_t arrival_time, std::int64_t last_cycle_time);

/// Returns whether `message` is marked as deleted, or is answered or flagged outside Junk. A
/// keyword does not count, since other filters set them.
bool has_flag_preventing_move(store::ImapMessage message, Label folder_label);

/// Returns whether `message`, which is in a folder with `folder_label`, belongs in the folder for
/// the opposite label.
bool should_move_message(const inference::ClassificationResult& result, std::string_view message,
                         Label folder_label);

/// Counts of messages that left other folders before being fetched. Any of them may be among the
/// new messages.
struct UnseenDepartures {
  std::uint64_t total_count = 0;
  std::uint64_t destination_count = 0;
};

/// Returns whether the user may have moved `message` to its current folder. It is one of
/// `planned_move_count` messages that the filter would move.
bool is_possible_user_move(store::ImapMessage message, std::int64_t arrival_time,
                           std::size_t planned_move_count, UnseenDepartures departures,
                           std::int64_t last_cycle_time);

}  // namespace chaff::account
