#pragma once

// What a sync pass observes in a mailbox of any format.

#include <cstdint>
#include <optional>
#include <string>

#include "engine/pipeline/pipeline.hpp"
#include "engine/training/feature_spool.hpp"
#include "mail/mailbox/folder_role.hpp"
#include "store/sync_state.hpp"
#include "sync/feedback/filter_markers.hpp"

namespace chaff::feedback {

struct ListedFolder {
  std::uint32_t id = 0;
  /// Distinguishes the accounts below one directory; 0 if the mailbox has only one.
  std::uint32_t account_id = 0;
};

/// The attributes of a message that are available from a folder listing.
struct ListedMessage {
  std::uint64_t key = 0;  // Hash of the folder and the message's name in it.
  std::uint32_t folder_id = 0;
  std::optional<Label> role;
  mailbox::JunkKeywords keywords;
  /// Also set on the original after a client has moved a message by copying it.
  bool is_deleted = false;
  bool is_read = false;
  bool is_answered_or_flagged = false;
  bool is_sent = false;
  bool is_in_inbox = false;

  /// `previous_entry` has the same key, or is null. Its keyword stays in effect while the message
  /// has both or neither, since a client may replace it in two steps. Only one that the user set
  /// can be removed.
  [[nodiscard]] store::KeywordState get_keyword(const store::SyncEntry* previous_entry) const {
    const bool keeps_previous = previous_entry != nullptr &&
                                !previous_entry->is_from_older_release &&
                                (keywords.has_both || !previous_entry->is_keyword_verified);
    if (!keywords.label)
      return keeps_previous ? previous_entry->keyword : store::KeywordState::none;
    return keywords.label == Label::spam ? store::KeywordState::junk
                                         : store::KeywordState::not_junk;
  }
  /// Users also answer and flag spam, so those flags imply ham only in a ham folder.
  [[nodiscard]] bool has_ham_flag() const { return is_answered_or_flagged && role == Label::ham; }
};

/// Whether the message was modified after delivery, inferred from timestamps.
enum class ModificationState : std::uint8_t {
  /// It is new, and unmodified since delivery.
  none,
  modified,
  /// The Junk folder was also modified after the message arrived.
  modified_with_junk,
  moved_from_junk,
};

/// The attributes of a message that a listing does not provide. Times are in seconds since 1970.
struct MessageDetails {
  std::int64_t arrival_time = 0;
  /// When it was last moved or marked, in microseconds.
  std::int64_t change_time = 0;
  /// Time of a move by the filter, if the mailbox itself records one.
  std::optional<std::int64_t> filter_move_time;
  ModificationState modification = ModificationState::modified;
  /// Whether it was never moved or marked, in any folder.
  bool is_unmodified = false;
  /// Whether it was delivered again after an earlier copy was removed.
  bool is_redelivered = false;
  /// Whether a user moved it here before any pass had seen it in another folder.
  bool was_moved_before_sync = false;
};

struct OpenedMessage {
  std::string source;
  ListedMessage listing;
  MessageDetails details;
  pipeline::MessageKey key;
  training::FeatureSpool::FileRange features_range;
  RecordedVerdict recorded_verdict;
  mail::Correspondence correspondence;
};

}  // namespace chaff::feedback
