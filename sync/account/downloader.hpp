#pragma once

// Downloads messages, skipping those that the server fails to return.

#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/pipeline/observer.hpp"
#include "sync/account/folders.hpp"
#include "sync/imap/client.hpp"

namespace chaff::account {

/// Returns a hash that identifies one message in one folder, for use as the key of a
/// `ListedMessage`.
std::uint64_t make_message_key(const Folder& folder, std::uint32_t uid_validity, imap::Uid uid);

/// Returns a display name such as "INBOX:12".
std::string format_message_name(const Folder& folder, imap::Uid uid);

struct DownloadedMessage {
  imap::Uid uid = 0;
  std::string_view bytes;
  std::int64_t arrival_time = 0;
};

class Downloader {
 public:
  /// New messages are read three times per sync cycle, so they are cached up to this total size.
  static constexpr std::size_t kMaxCacheBytes = std::size_t{16} << 20;

  explicit Downloader(pipeline::Observer& observer) : observer_(observer) {}

  /// Calls `on_message` at most once for each of `uids`, which must be ascending. Caches the
  /// messages whose UID is at least `first_cached_uid`.
  void fetch_messages(imap::Client& client, const Folder& folder, std::uint32_t uid_validity,
                      std::span<const imap::Uid> uids, imap::Uid first_cached_uid,
                      const std::function<void(const DownloadedMessage&)>& on_message);

  /// Returns whether fetching this message has failed. Reports the failure to the observer on the
  /// first call, by which time the message is known to still exist.
  bool should_skip_message(std::uint64_t key, const Folder& folder, imap::Uid uid);
  /// Allows the failed messages to be fetched again.
  void reset_failures();
  /// Updates the key of a cached message after a move, to avoid downloading it again from the
  /// destination.
  void rekey_cached_message(std::uint64_t old_key, std::uint64_t new_key);
  void clear_cache();

 private:
  struct CachedMessage {
    std::string bytes;
    std::int64_t arrival_time = 0;
  };
  struct FetchFailure {
    std::string reason;
    bool is_skipped = false;
    bool is_reported = false;
    int disconnect_count = 0;
  };
  struct FetchRequest;

  void fetch_uid_batch(FetchRequest& request, std::vector<imap::Uid> uids);
  void handle_fetched_message(FetchRequest& request, const imap::FetchedMessage& message);
  void mark_as_failed(std::uint64_t key, std::string reason);

  pipeline::Observer& observer_;
  boost::unordered_flat_map<std::uint64_t, CachedMessage> cache_;
  std::size_t cache_bytes_ = 0;
  int consecutive_rejection_count_ = 0;
  boost::unordered_flat_map<std::uint64_t, FetchFailure> failures_;
};

}  // namespace chaff::account
