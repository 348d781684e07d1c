#include "sync/account/folder_refresh.hpp"

#include <algorithm>
#include <cstdint>
#include <format>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sync/imap/errors.hpp"
#include "sync/imap/limits.hpp"

namespace chaff::account {
namespace {

using store::ImapFolder;
using store::ImapMessage;
using MessageList = std::vector<ImapMessage>;

// Placeholder for `min_training_uid` until the sizes of all folders are known.
constexpr imap::Uid kLimitPendingUid = std::numeric_limits<imap::Uid>::max();

std::uint8_t parse_message_flags(const imap::Value& flag_list) {
  unsigned flags = 0;
  std::vector<std::string_view> keywords;
  for (const imap::Value& flag : flag_list.items) {
    if (flag.is_atom("\\Seen")) flags |= ImapMessage::seen;
    if (flag.is_atom("\\Answered") || flag.is_atom("\\Flagged"))
      flags |= ImapMessage::answered_or_flagged;
    if (flag.is_atom("\\Deleted")) flags |= ImapMessage::deleted;
    keywords.push_back(flag.bytes);
  }
  const auto [label, was_moved_by_client_filter, has_both] = mailbox::parse_junk_keywords(keywords);
  if (label) flags |= label == Label::spam ? ImapMessage::junk : ImapMessage::not_junk;
  if (has_both) flags |= ImapMessage::junk | ImapMessage::not_junk;
  if (was_moved_by_client_filter) flags |= ImapMessage::moved_by_client_filter;
  return static_cast<std::uint8_t>(flags);
}

Error make_message_limit_error() {
  return {ErrorKind::invalid_data,
          std::format("the account has more than {} messages", imap::kMaxMessages)};
}

// Counts the UIDs that are no longer in use, in the range whose messages have not been fetched. In
// a folder with no role, no message is ever fetched. Deleted messages count as gaps, because some
// clients move by copying and only flag the original.
std::int64_t count_unseen_uid_gaps(const ImapFolder& folder_state, const Folder& folder) {
  const imap::Uid first_uid =
      folder.role ? std::max(folder_state.first_unclassified_uid, folder_state.first_watched_uid)
                  : 0;
  return std::int64_t{get_end_uid(folder_state)} - first_uid -
         std::ranges::count_if(folder_state.messages, [&](ImapMessage message) {
           return message.uid >= first_uid && !message.has_flag(ImapMessage::deleted);
         });
}

// Returns `messages` merged with the flags that the server reports for UIDs from `first_uid`
// upwards.
MessageList fetch_and_merge_flags(imap::Client& client, MessageList messages, imap::Uid first_uid,
                                  std::uint64_t modseq) {
  client.fetch_flags(first_uid, modseq, [&](const imap::FetchedMessage& message) {
    if (messages.size() == 2 * imap::kMaxMessages) throw make_message_limit_error();
    messages.push_back({message.uid, parse_message_flags(*message.flags)});
  });
  // Deduplicates in reverse, so that the later of two entries for one UID is kept.
  std::ranges::stable_sort(messages, {}, &ImapMessage::uid);
  const auto unique_end = std::unique(messages.rbegin(), messages.rend(),
                                      [](ImapMessage a, ImapMessage b) { return a.uid == b.uid; });
  messages.erase(messages.begin(), unique_end.base());
  return messages;
}

MessageList fetch_current_messages(imap::Client& client, const ImapFolder& folder_state,
                                   const imap::FolderStatus& status, ScanDepth scan_depth) {
  if (status.message_count == 0) return {};
  const bool has_modseqs = folder_state.modseq != 0 && status.modseq >= folder_state.modseq;
  if (!folder_state.messages.empty() && (has_modseqs || scan_depth == ScanDepth::incremental)) {
    MessageList messages =
        has_modseqs
            ? fetch_and_merge_flags(client, folder_state.messages, 1, folder_state.modseq)
            : fetch_and_merge_flags(client, folder_state.messages, get_end_uid(folder_state), 0);
    if (messages.size() == status.message_count) return messages;
    if (const auto uids = client.search_all_uids()) {
      std::erase_if(messages, [&](ImapMessage message) { return !uids->contains(message.uid); });
      if (messages.size() == uids->size()) return messages;
    }
  }
  return fetch_and_merge_flags(client, {}, 1, 0);
}

// Returns whether the folder is new or has a new UIDVALIDITY.
bool refresh_single_folder(imap::Client& client, const Folder& folder, store::ImapState& state,
                           const imap::FolderStatus& status, ScanDepth scan_depth) {
  const auto found = state.folders.find(folder.id);
  const bool was_known = found != state.folders.end();
  const bool is_new = !was_known || found->second.uid_validity != status.uid_validity;
  MessageList messages =
      fetch_current_messages(client, is_new ? ImapFolder() : found->second, status, scan_depth);
  ImapFolder& folder_state = state.folders[folder.id];
  if (is_new) folder_state = {};
  const imap::Uid old_end_uid = get_end_uid(folder_state);
  const std::int64_t old_gap_count = count_unseen_uid_gaps(folder_state, folder);
  folder_state.messages = std::move(messages);
  folder_state.uid_validity = status.uid_validity;
  folder_state.next_uid = std::max(status.next_uid, old_end_uid);
  folder_state.message_count = status.message_count;
  folder_state.modseq = status.modseq;
  if (is_new) {
    folder_state.first_watched_uid = get_end_uid(folder_state);
    // After a UIDVALIDITY change, only the date and the message digest distinguish new mail from
    // old.
    folder_state.first_unclassified_uid =
        was_known && state.is_first_run_complete ? 0 : get_end_uid(folder_state);
    return true;
  }
  folder_state.unseen_departure_count += static_cast<std::uint32_t>(
      std::max<std::int64_t>(0, count_unseen_uid_gaps(folder_state, folder) - old_gap_count));
  std::erase_if(folder_state.moves, [&](const auto& move_entry) {
    return !std::ranges::binary_search(folder_state.messages, move_entry.first, {},
                                       &ImapMessage::uid);
  });
  return false;
}

// Returns the largest per-folder message count that keeps the total within `remaining_capacity`.
// Small folders, such as Junk, are not truncated.
std::size_t compute_per_folder_limit(const FolderList& folders, store::ImapState& state,
                                     std::size_t remaining_capacity) {
  std::vector<std::size_t> folder_sizes;
  for (const Folder& folder : folders.all) {
    const auto folder_state = state.folders.find(folder.id);
    if (folder.role && folder_state != state.folders.end())
      folder_sizes.push_back(folder_state->second.messages.size());
  }
  std::ranges::sort(folder_sizes);
  for (std::size_t i = 0; i < folder_sizes.size(); ++i) {
    const std::size_t per_folder_limit = remaining_capacity / (folder_sizes.size() - i);
    if (folder_sizes[i] > per_folder_limit) return std::max<std::size_t>(per_folder_limit, 1);
    remaining_capacity -= folder_sizes[i];
  }
  return imap::kMaxMessages;
}

void require_message_count_within_limit(const store::ImapState& state) {
  std::size_t message_count = 0;
  for (const auto& [folder_id, folder_state] : state.folders)
    message_count += folder_state.messages.size();
  if (message_count > imap::kMaxMessages) throw make_message_limit_error();
}

}  // namespace

bool is_unchanged(const ImapFolder& folder_state, const imap::FolderStatus& status) {
  return status.uid_validity == folder_state.uid_validity &&
         status.next_uid <= folder_state.next_uid &&
         status.message_count == folder_state.message_count && status.modseq == folder_state.modseq;
}

imap::Uid get_end_uid(const ImapFolder& folder_state) {
  return std::max({folder_state.next_uid,
                   folder_state.messages.empty() ? 0 : folder_state.messages.back().uid + 1, 1U});
}

bool refresh_folder_state(imap::Client& client, FolderList& folders, store::ImapState& state,
                          ScanDepth scan_depth, std::int64_t max_messages,
                          pipeline::Observer& observer) {
  std::set<std::uint32_t> folder_ids;
  std::vector<std::string> non_inbox_names;
  for (const Folder& folder : folders.all) {
    folder_ids.insert(folder.id);
    if (!folder.is_inbox) non_inbox_names.push_back(folder.server_name);
  }
  bool has_changed = std::erase_if(state.folders, [&](auto& entry) {
                       return !folder_ids.contains(entry.first);
                     }) > 0;
  std::map<std::string, imap::FolderStatus> statuses;
  for (Folder& folder : folders.all) {
    const auto folder_state = state.folders.find(folder.id);
    const auto is_current = [&](const imap::FolderStatus& status) {
      return folder_state != state.folders.end() && is_unchanged(folder_state->second, status) &&
             (status.modseq != 0 || (scan_depth == ScanDepth::incremental && status.next_uid != 0));
    };
    const auto reported_status = statuses.find(folder.server_name);
    if (reported_status != statuses.end() && is_current(reported_status->second)) continue;
    try {
      const imap::FolderStatus status = client.open_folder(folder.server_name);
      if (!is_current(status)) {
        if (refresh_single_folder(client, folder, state, status, scan_depth))
          state.folders[folder.id].min_training_uid = kLimitPendingUid;
        has_changed = true;
      }
    } catch (const imap::CommandRejectedError& error) {
      folder.is_inaccessible = true;
      observer.on_warning(std::format("{}: skipped, because the server refused access: {}",
                                      folder.display_name, error.what()));
    }
    require_message_count_within_limit(state);
    // Requests STATUS only after opening the inbox, since servers return a stale STATUS for the
    // open folder. This order also ensures that a message moved into the inbox is seen to be
    // missing from its source folder.
    if (folder.is_inbox) statuses = client.fetch_folder_statuses(non_inbox_names);
  }
  // Without access to Junk, a message that the user moved out of it cannot be distinguished from
  // new mail.
  if (folders.find_junk() != nullptr && folders.find_junk()->is_inaccessible)
    folders.all.front().is_inaccessible = true;
  const std::size_t per_folder_limit =
      compute_per_folder_limit(folders, state, static_cast<std::size_t>(max_messages));
  for (auto& [folder_id, folder_state] : state.folders) {
    if (folder_state.min_training_uid != kLimitPendingUid) continue;
    const std::size_t message_count = folder_state.messages.size();
    folder_state.min_training_uid =
        message_count > per_folder_limit
            ? folder_state.messages[message_count - per_folder_limit].uid
            : 0;
  }
  return has_changed;
}

}  // namespace chaff::account
