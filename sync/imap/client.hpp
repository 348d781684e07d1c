#pragma once

// The IMAP operations that chaff uses after login. By design it cannot append a message, set any
// flag except \Deleted, or expunge other than by UID. A rejected command throws
// `CommandRejectedError`.

#include <map>

#include "sync/imap/replies.hpp"
#include "sync/imap/session.hpp"

namespace chaff::imap {

/// Stays within servers' limits on command-line length, and Yahoo's limit on messages per command.
inline constexpr std::size_t kMaxUidsPerCommand = 700;

struct MoveResult {
  /// The requested UIDs, except those that the server's response shows to be already expunged.
  std::vector<Uid> uids;
  /// The destination's UIDVALIDITY and UID, if exactly one message was moved and the server sent
  /// COPYUID. Otherwise 0.
  std::uint32_t new_uid_validity = 0;
  Uid new_uid = 0;
};

class Client {
 public:
  enum class AccessMode : std::uint8_t { read, write };
  enum class FolderChange : std::uint8_t { none, messages, flags };
  using FetchCallback = std::function<void(const FetchedMessage&)>;

  explicit Client(Session& session) : session_(session) {}

  /// Lists the folders in the personal namespace, excluding shared and other users' folders.
  std::vector<ListedFolder> list_folders();
  /// Returns the statuses by folder name. A folder for which the server sends no status is omitted.
  std::map<std::string, FolderStatus> fetch_folder_statuses(std::span<const std::string> folders);

  /// Opens `folder` with EXAMINE or SELECT. The methods below operate on the most recently opened
  /// folder.
  FolderStatus open_folder(const std::string& folder, AccessMode mode = AccessMode::read);
  /// Opens `folder` unless it is already open in `mode`. Throws `CommandRejectedError` if its
  /// UIDVALIDITY differs from `uid_validity`.
  void ensure_folder_open(const std::string& folder, std::uint32_t uid_validity,
                          AccessMode mode = AccessMode::read);

  /// Fetches the flags of UIDs from `first_uid` upwards. If `modseq` is not 0, fetches only those
  /// changed since `modseq`.
  void fetch_flags(Uid first_uid, std::uint64_t modseq, const FetchCallback& on_fetched);
  /// Returns nullopt if the server lacks ESEARCH, which provides the compact result.
  std::optional<UidSet> search_all_uids();
  /// Returns the length of the longest prefix of `uids` that fits in one command.
  [[nodiscard]] std::size_t count_uids_for_command(std::span<const Uid> uids) const;
  /// Fetches the first `kMaxFetchedBytes` of each message, without setting \Seen.
  void fetch_messages(std::span<const Uid> uids, const FetchCallback& on_fetched);

  [[nodiscard]] bool can_move() const { return session_.has_capability("move"); }
  [[nodiscard]] bool can_expunge_by_uid() const { return session_.has_capability("uidplus"); }
  /// Uses UID MOVE if the server supports it, and otherwise UID COPY.
  MoveResult move_or_copy_messages(std::span<const Uid> uids, const std::string& folder);
  /// Sets \Deleted on `uids` and, if the server supports UID EXPUNGE, expunges them.
  void delete_messages(std::span<const Uid> uids);
  /// Expunges those of `uids` that have the \Deleted flag.
  void expunge_messages(std::span<const Uid> uids);

  void sleep_for(std::chrono::seconds duration) {
    session_.wait_without_idle(std::chrono::system_clock::now() + duration,
                               [](const Response&) { return false; });
  }
  /// Waits up to `timeout` for a change in the open folder, using IDLE if available and otherwise
  /// polling with NOOP.
  FolderChange wait_for_change(std::chrono::seconds timeout);

 private:
  [[nodiscard]] bool has_modseqs() const {
    return session_.has_capability("condstore") || session_.has_capability("qresync");
  }

  Session& session_;
  std::optional<std::vector<std::string>> shared_namespace_prefixes_;
  std::optional<std::pair<std::string, AccessMode>> open_folder_;
  std::uint32_t uid_validity_ = 0;
};

}  // namespace chaff::imap
