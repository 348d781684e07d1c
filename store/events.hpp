#pragma once

// Per-message events that cannot be derived from the message files, for `sync` and `stats`.

#include <boost/unordered/unordered_flat_map.hpp>
#include <chrono>
#include <cstdint>
#include <vector>

#include "store/sqlite.hpp"

namespace chaff::store {

inline constexpr std::chrono::days kEventLifetime{365};

/// The values are part of the store's format.
enum class EventKind : std::uint8_t {
  /// A user asked to forget the message.
  forgotten = 0,
  /// The filter started to move the message; the move may have completed.
  move_started = 1,
  /// The filter moved the message.
  move_completed = 2,
  /// The outcome of a verdict, according to user feedback. A message has at most one of these
  /// three.
  true_positive = 3,
  false_negative = 4,
  false_positive = 5,
  /// "chaff scan" found the message in one of its destinations.
  seen_in_destination = 6,
};

struct Event {
  std::uint64_t message_digest = 0;
  std::int64_t timestamp = 0;   // Seconds since the Unix epoch.
  std::uint32_t folder_id = 0;  // The destination of a move.
  /// The source of a move; 0 if unknown. A message has one event of a kind per source.
  std::uint32_t source_folder_id = 0;
};

std::vector<Event> read_events(Database& database, EventKind kind);
void write_event(Database& database, EventKind kind, const Event& event);
void remove_event(Database& database, EventKind kind, const Event& event);
/// Records `kind`, which must be one of the three outcome kinds, replacing any previous outcome.
void write_outcome(Database& database, EventKind kind, std::uint64_t message_digest,
                   std::int64_t timestamp);
/// Removes all events and all saved mailbox state.
void erase_history(Database& database);
/// Removes the events that are older than `kEventLifetime`.
void expire_events(Database& database, std::int64_t now);

}  // namespace chaff::store
