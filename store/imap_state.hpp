#pragma once

// The state that `chaff-imap` saves for an account, in addition to its sync entries, so that it
// only has to request changes from the server.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/types/label.hpp"
#include "store/sqlite.hpp"

namespace chaff::store {

struct ImapMessage {
  /// The values are part of the store's format.
  enum Flag : std::uint8_t {
    seen = 1,
    answered_or_flagged = 2,
    deleted = 4,
    junk = 8,
    not_junk = 16,
    moved_by_client_filter = 32
  };

  std::uint32_t uid = 0;
  std::uint8_t flags = 0;

  [[nodiscard]] bool has_flag(Flag flag) const { return (flags & flag) != 0; }
};

/// The progress of a move by the filter that may have been interrupted. The values are part of the
/// store's format.
enum class MoveStage : std::uint8_t {
  started = 0,
  copied = 1,
  /// A copy was found in the destination, so the original is kept and does not count as user
  /// feedback.
  abandoned = 2,
  /// The message is new, and fetching it for classification failed.
  fetch_failed = 3,
};

struct ImapFolder {
  /// The values last reported by the server.
  std::uint32_t uid_validity = 0;
  std::uint32_t next_uid = 0;
  std::uint32_t message_count = 0;
  std::uint64_t modseq = 0;

  /// Messages with a lower UID exceed the store's message limit, and are never fetched.
  std::uint32_t min_training_uid = 0;
  /// Messages with a lower UID already existed when the folder was first scanned with this
  /// `uid_validity`.
  std::uint32_t first_watched_uid = 0;
  /// Messages with a lower UID are no longer candidates for a move.
  std::uint32_t first_unclassified_uid = 0;
  /// Number of messages that left the folder before being read, since new mail was last classified.
  std::uint32_t unseen_departure_count = 0;

  std::vector<ImapMessage> messages;         // By ascending UID.
  std::map<std::uint32_t, MoveStage> moves;  // By UID.
};

struct ImapState {
  bool is_first_run_complete = false;
  /// Start time of the last completed sync pass, in seconds since the Unix epoch.
  std::int64_t last_pass_time = 0;
  /// Number of messages that the filter has moved into Junk (spam) and out of it (ham).
  PerClass<std::int64_t> move_counts;
  std::map<std::uint32_t, ImapFolder> folders;  // Keyed by `SyncEntry::folder_id`.
};

/// Returns an empty state if the checksum does not match, so that the next run is a first run.
ImapState read_imap_state(Database& database, const std::string& account);
void write_imap_state(Database& database, const std::string& account, const ImapState& state);

struct ImapActivity {
  std::string account;
  std::int64_t last_pass_time = 0;
  PerClass<std::int64_t> move_counts;
};

std::vector<ImapActivity> read_imap_activity(Database& database);

}  // namespace chaff::store
