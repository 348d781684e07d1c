#include "sync/imap/client.hpp"

#include <algorithm>
#include <format>

#include "sync/imap/errors.hpp"
#include "sync/imap/limits.hpp"

namespace chaff::imap {
namespace {

// Small enough that neither peer's socket buffer fills while that peer is not reading.
constexpr std::size_t kMaxPipelinedCommands = 100;
constexpr std::chrono::seconds kPollInterval{10};

bool is_valid_folder_name(const std::string& folder) {
  return folder.size() <= kMaxNameBytes && folder.find_first_of("\r\n\0", 0, 3) == ascii::npos;
}

void require_valid_folder_name(const std::string& folder) {
  if (!is_valid_folder_name(folder))
    throw CommandRejectedError(std::format(
        "the folder name is longer than {} bytes, or contains CR, LF or NUL", kMaxNameBytes));
}

}  // namespace

std::vector<ListedFolder> Client::list_folders() {
  if (!shared_namespace_prefixes_) {
    shared_namespace_prefixes_.emplace();
    if (session_.has_capability("namespace")) {
      session_.run_command({"NAMESPACE", [this](const Response& response) {
                              if (response.has_name("NAMESPACE"))
                                shared_namespace_prefixes_ =
                                    parse_shared_namespace_prefixes(response);
                            }});
    }
  }
  std::vector<ListedFolder> folders;
  const auto add_folder = [&](const Response& response) {
    auto folder = parse_list_response(response);
    if (!folder || std::ranges::any_of(*shared_namespace_prefixes_, [&](const std::string& prefix) {
          return (folder->name + folder->separator).starts_with(prefix);
        }))
      return;
    if (folders.size() == kMaxFolders)
      throw ConnectionError(std::format("the account has more than {} folders", kMaxFolders));
    folder->name.resize(std::min(folder->name.size(), kMaxNameBytes + 1));
    folders.push_back(std::move(*folder));
  };
  const bool should_request_special_use =
      session_.has_capability("special-use") && session_.has_capability("list-extended");
  session_.run_command(
      {should_request_special_use ? R"(LIST "" "*" RETURN (SPECIAL-USE))" : R"(LIST "" "*")",
       add_folder});
  return folders;
}

std::map<std::string, FolderStatus> Client::fetch_folder_statuses(
    std::span<const std::string> folders) {
  std::map<std::string, FolderStatus> statuses;
  while (!folders.empty()) {
    const auto batch = folders.first(std::min(folders.size(), kMaxPipelinedCommands));
    folders = folders.subspan(batch.size());
    std::vector<std::string> commands;
    for (const std::string& folder : batch) {
      if (!is_valid_folder_name(folder)) continue;
      commands.push_back(std::format("STATUS {} (UIDVALIDITY UIDNEXT MESSAGES{})",
                                     imap::quote_string(folder),
                                     has_modseqs() ? " HIGHESTMODSEQ" : ""));
    }
    session_.run_pipelined_commands(commands, [&](const Response& response) {
      if (!response.has_name("STATUS") || response.values.empty()) return;
      const std::string name = response.values[0].to_string();
      if (std::ranges::contains(batch, name)) statuses[name].apply_response(response);
    });
  }
  return statuses;
}

FolderStatus Client::open_folder(const std::string& folder, AccessMode mode) {
  require_valid_folder_name(folder);
  FolderStatus status;
  open_folder_.reset();
  session_.run_command(
      {std::format("{} {}{}", mode == AccessMode::read ? "EXAMINE" : "SELECT",
                   imap::quote_string(folder), has_modseqs() ? " (CONDSTORE)" : ""),
       [&](const Response& response) { status.apply_response(response); }});
  if (!has_modseqs()) status.modseq = 0;
  open_folder_ = {folder, mode};
  uid_validity_ = status.uid_validity;
  return status;
}

void Client::ensure_folder_open(const std::string& folder, std::uint32_t uid_validity,
                                AccessMode mode) {
  if (open_folder_ != std::pair(folder, mode)) open_folder(folder, mode);
  if (uid_validity_ != uid_validity)
    throw CommandRejectedError(std::format("the folder's UIDVALIDITY has changed from {} to {}",
                                           uid_validity, uid_validity_));
}

void Client::fetch_flags(Uid first_uid, std::uint64_t modseq, const FetchCallback& on_fetched) {
  const std::string changed_since_modifier =
      modseq == 0 ? "" : std::format(" (CHANGEDSINCE {})", modseq);
  for (Uid last_uid = 0;;) {
    Uid lowest_fetched_uid = 0;
    const auto handle_response = [&](const Response& response) {
      if (const auto message = parse_fetch_response(response); message && message->flags != nullptr)
        on_fetched(*message);
      // A server with MESSAGELIMIT has processed UIDs from the highest down to this one (RFC 9738
      // section 3.1).
      if (response.has_code("MESSAGELIMIT") && response.values.size() > 2)
        lowest_fetched_uid = response.values[2].to_number<Uid>();
    };
    session_.run_command(
        {std::format("UID FETCH {}:{} (UID FLAGS){}", first_uid,
                     last_uid == 0 ? "*" : std::to_string(last_uid), changed_since_modifier),
         handle_response, kMaxMessages});
    if (lowest_fetched_uid <= first_uid || (last_uid != 0 && lowest_fetched_uid > last_uid)) return;
    last_uid = lowest_fetched_uid - 1;
  }
}

std::optional<UidSet> Client::search_all_uids() {
  std::optional<UidSet> uids;
  if (!session_.has_capability("esearch")) return uids;
  session_.run_command({"UID SEARCH RETURN (ALL) ALL", [&](const Response& response) {
                          const Value* all_value = find_value_by_name(response.values, "ALL");
                          if (response.has_name("ESEARCH") && all_value != nullptr)
                            uids.emplace(all_value->bytes);
                        }});
  return uids;
}

std::size_t Client::count_uids_for_command(std::span<const Uid> uids) const {
  if (session_.has_capability_prefix("messagelimit="))
    return std::min(uids.size(), kMaxUidsPerCommand);
  // A range of consecutive UIDs takes as much space in the command line as two UIDs.
  std::size_t uid_count = 0;
  for (std::size_t range_count = 0; uid_count < uids.size(); ++uid_count) {
    if ((uid_count == 0 || uids[uid_count] != uids[uid_count - 1] + 1) &&
        ++range_count > kMaxUidsPerCommand / 2)
      break;
  }
  return uid_count;
}

void Client::fetch_messages(std::span<const Uid> uids, const FetchCallback& on_fetched) {
  session_.run_command({std::format("UID FETCH {} (UID INTERNALDATE BODY.PEEK[]<0.{}>)",
                                    format_uid_set(uids), kMaxFetchedBytes),
                        [&](const Response& response) {
                          if (const auto message = parse_fetch_response(response);
                              message && message->body != nullptr)
                            on_fetched(*message);
                        },
                        uids.size()});
}

MoveResult Client::move_or_copy_messages(std::span<const Uid> uids, const std::string& folder) {
  require_valid_folder_name(folder);
  MoveResult result{{uids.begin(), uids.end()}};
  bool has_move_confirmation = false;
  const auto handle_response = [&](const Response& response) {
    has_move_confirmation =
        has_move_confirmation || response.has_name("EXPUNGE") || response.has_code("COPYUID");
    if (!response.has_code("COPYUID") || response.values.size() < 4) return;
    const UidSet confirmed_uids(response.values[2].bytes);
    std::erase_if(result.uids, [&](Uid uid) { return !confirmed_uids.contains(uid); });
    result.new_uid_validity = response.values[1].to_number<std::uint32_t>();
    result.new_uid = response.values[3].to_number<Uid>();
  };
  session_.run_command({std::format("UID {} {} {}", can_move() ? "MOVE" : "COPY",
                                    format_uid_set(uids), imap::quote_string(folder)),
                        handle_response});
  if (can_move() && !has_move_confirmation) result.uids.clear();
  return result;
}

void Client::delete_messages(std::span<const Uid> uids) {
  std::vector commands{
      std::format(R"(UID STORE {} +FLAGS.SILENT (\Deleted))", format_uid_set(uids))};
  if (can_expunge_by_uid()) commands.push_back("UID EXPUNGE " + format_uid_set(uids));
  if (!session_.run_pipelined_commands(commands))
    throw CommandRejectedError("the messages were copied, but the originals cannot be deleted");
}

void Client::expunge_messages(std::span<const Uid> uids) {
  session_.run_command({"UID EXPUNGE " + format_uid_set(uids)});
}

Client::FolderChange Client::wait_for_change(std::chrono::seconds timeout) {
  using Clock = std::chrono::system_clock;
  FolderChange change = FolderChange::none;
  const auto detect_change = [&](const Response& response) {
    if (response.has_name("EXISTS") || response.has_name("EXPUNGE"))
      change = std::max(change, FolderChange::messages);
    if (response.has_name("FETCH")) change = FolderChange::flags;
    return change != FolderChange::none;
  };
  const auto deadline = Clock::now() + timeout;
  if (session_.has_capability("idle")) {
    session_.run_idle(deadline, detect_change);
    return change;
  }
  while (change == FolderChange::none && Clock::now() < deadline) {
    session_.wait_without_idle(std::min(deadline, Clock::now() + kPollInterval), detect_change);
    session_.run_command({"NOOP", [&](const Response& response) { detect_change(response); }});
  }
  return change;
}

}  // namespace chaff::imap
