#pragma once

// The state that `sync` saves for a mailbox, so that it opens each file only once and can detect
// moves.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types/label.hpp"
#include "store/sqlite.hpp"

namespace chaff::store {

/// A message's Junk or NotJunk keyword. The values of the enums in this file are part of the
/// store's format.
enum class KeywordState : std::uint8_t {
  none = 0,
  not_junk = 1,
  junk = 2,
  /// Release 0.1 did not record it.
  unknown = 3,
};

enum class TrainingDelay : std::uint8_t {
  /// No training is pending for this message.
  none = 0,
  until_grace_ends = 1,
  /// Until the message is read or the grace period ends, whichever is first.
  until_read_or_grace_ends = 2,
  /// The grace period has ended, but the message is learned only if it is read.
  until_read = 3,
};

/// Who delivered or moved a message to its current folder.
enum class MovedBy : std::uint8_t { unknown = 0, filter = 1, user = 2 };

/// Whether the message came from Junk to a folder other than the inbox.
enum class JunkExit : std::uint8_t { none = 0, single = 1, single_after_learning = 2, bulk = 3 };

/// One copy of a message in one folder, as of the last sync.
struct SyncEntry {
  /// A hash of the folder and the message's name in it.
  std::uint64_t key = 0;
  /// 0 in a folder with no role, whose entries only track keywords.
  std::uint64_t message_digest = 0;
  /// See `mail::Correspondence::sender`.
  std::uint64_t sender = 0;
  /// A hash of the folder; 0 if unknown.
  std::uint32_t folder_id = 0;
  /// The label that the folder's role implies.
  std::optional<Label> folder_label;
  KeywordState keyword = KeywordState::none;
  TrainingDelay training_delay = TrainingDelay::none;
  MovedBy moved_by = MovedBy::unknown;
  JunkExit junk_exit = JunkExit::none;
  /// Whether a verdict was recorded at delivery, and whether it is `spam`.
  bool is_tagged = false;
  bool is_tagged_spam = false;
  /// Whether the user evidently set `keyword`.
  bool is_keyword_verified = false;
  /// Whether it is answered or flagged, in a ham folder.
  bool is_answered_or_flagged = false;
  /// Whether it was learned as ham before its grace period ended.
  bool is_provisional = false;
  /// Whether it was delivered to the inbox, and passed authentication.
  bool was_accepted_by_provider = false;
  /// Whether a release that took every keyword for the user's wrote this entry.
  bool is_from_older_release = false;
  /// See `mailbox::JunkKeywords`.
  bool was_moved_by_client_filter = false;
  /// Whether the message was unmodified since delivery when it was first scanned.
  bool was_first_seen_unmodified = false;
  /// The tokenizer version that last processed the message, or 0.
  std::uint8_t tokenizer_version = 0;
  /// In seconds since the Unix epoch: the start of the grace period or the time of `junk_exit`, and
  /// when the message was first found missing.
  std::int64_t arrival_time = 0;
  std::int64_t missing_since = 0;

  [[nodiscard]] bool is_in_grace_period() const {
    return training_delay == TrainingDelay::until_grace_ends ||
           training_delay == TrainingDelay::until_read_or_grace_ends;
  }
  bool operator==(const SyncEntry&) const = default;
};

struct SyncState {
  std::vector<std::uint32_t> folder_ids;
  std::vector<SyncEntry> entries;

  [[nodiscard]] std::int64_t count_pending() const;
  bool operator==(const SyncState&) const = default;
};

/// Decodes the stored format. That of release 0.2 has no senders.
SyncState parse_sync_state(std::string_view bytes, bool has_senders);

/// Returns the names of all mailboxes that have a sync state.
std::vector<std::string> list_synced_mailboxes(Database& database);
void remove_sync_state(Database& database, const std::string& mailbox_name);

/// `mailbox_name` identifies the synced mailbox, such as the path of a Maildir.
SyncState read_sync_state(Database& database, const std::string& mailbox_name);
/// Returns the number of messages with pending training, over all mailboxes.
std::int64_t count_pending_messages(Database& database);
void write_sync_state(Database& database, const std::string& mailbox_name, const SyncState& state);

}  // namespace chaff::store
