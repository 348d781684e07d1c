#include "sync/account/downloader.hpp"

#include <format>

#include "base/common/hash.hpp"
#include "sync/imap/errors.hpp"
#include "sync/imap/limits.hpp"

namespace chaff::account {
namespace {

using imap::Uid;

// Some servers disconnect on a message that they cannot read. One or two disconnects may be network
// errors.
constexpr int kMaxDisconnectsPerMessage = 3;
// More rejections indicate a provider's daily download quota, not errors in individual messages.
constexpr int kMaxConsecutiveRejections = 50;

}  // namespace

std::uint64_t make_message_key(const Folder& folder, std::uint32_t uid_validity, Uid uid) {
  return compute_array_hash(std::array{folder.id, uid_validity, uid});
}

std::string format_message_name(const Folder& folder, Uid uid) {
  return std::format("{}:{}", folder.display_name, uid);
}

struct Downloader::FetchRequest {
  imap::Client& client;
  const Folder& folder;
  std::uint32_t uid_validity;
  Uid first_cached_uid;
  const std::function<void(const DownloadedMessage&)>& on_message;

  [[nodiscard]] std::uint64_t make_key(Uid uid) const {
    return make_message_key(folder, uid_validity, uid);
  }
};

void Downloader::fetch_messages(imap::Client& client, const Folder& folder,
                                std::uint32_t uid_validity, std::span<const Uid> uids,
                                Uid first_cached_uid,
                                const std::function<void(const DownloadedMessage&)>& on_message) {
  FetchRequest request{client, folder, uid_validity, first_cached_uid, on_message};
  std::vector<Uid> uncached_uids;
  for (const Uid uid : uids) {
    if (const auto cached = cache_.find(request.make_key(uid)); cached != cache_.end()) {
      on_message({uid, cached->second.bytes, cached->second.arrival_time});
      continue;
    }
    uncached_uids.push_back(uid);
  }
  for (std::span<const Uid> remaining = uncached_uids; !remaining.empty();) {
    const auto batch = remaining.first(client.count_uids_for_command(remaining));
    remaining = remaining.subspan(batch.size());
    fetch_uid_batch(request, {batch.begin(), batch.end()});
  }
}

// NOLINTNEXTLINE(misc-no-recursion): each call halves `uids`.
void Downloader::fetch_uid_batch(FetchRequest& request, std::vector<Uid> uids) {
  if (uids.empty()) return;
  std::string reason = "the server did not return the message";
  bool is_folder_open = false;
  try {
    request.client.ensure_folder_open(request.folder.server_name, request.uid_validity);
    is_folder_open = true;
    request.client.fetch_messages(std::vector(uids), [&](const imap::FetchedMessage& message) {
      if (std::erase(uids, message.uid) > 0) handle_fetched_message(request, message);
    });
  } catch (const imap::CommandRejectedError& error) {
    if (is_folder_open && ++consecutive_rejection_count_ > kMaxConsecutiveRejections) {
      consecutive_rejection_count_ = 0;
      throw imap::ConnectionError(
          std::format("the server rejected too many consecutive FETCH commands: {}", error.what()));
    }
    // A server may abort at the first message that fails, so bisect the remaining UIDs and retry.
    if (is_folder_open && uids.size() > 1) {
      const auto middle = uids.begin() + std::ssize(uids) / 2;
      fetch_uid_batch(request, {uids.begin(), middle});
      return fetch_uid_batch(request, {middle, uids.end()});
    }
    reason = std::format("{}: {}", reason, error.what());
  } catch (const imap::ConnectionError& error) {
    if (is_folder_open && !uids.empty() &&
        ++failures_[request.make_key(uids[0])].disconnect_count >= kMaxDisconnectsPerMessage)
      mark_as_failed(request.make_key(uids[0]),
                     std::format("every fetch attempt failed: {}", error.what()));
    throw;
  }
  for (const Uid uid : uids) mark_as_failed(request.make_key(uid), reason);
}

void Downloader::handle_fetched_message(FetchRequest& request,
                                        const imap::FetchedMessage& message) {
  const bool is_literal = message.body->kind == imap::Value::Kind::literal;
  const std::string unquoted = is_literal ? "" : message.body->to_string();
  const std::string_view bytes =
      (is_literal ? message.body->bytes : unquoted).substr(0, imap::kMaxFetchedBytes);
  if (bytes.size() == imap::kMaxFetchedBytes) {
    observer_.on_skipped(format_message_name(request.folder, message.uid),
                         std::format("content after the first {} MiB", bytes.size() >> 20));
  }
  const std::uint64_t key = request.make_key(message.uid);
  failures_.erase(key);
  consecutive_rejection_count_ = 0;
  if (message.uid >= request.first_cached_uid && cache_bytes_ + bytes.size() <= kMaxCacheBytes) {
    cache_[key] = {std::string(bytes), message.arrival_time};
    cache_bytes_ += bytes.size();
  }
  request.on_message({message.uid, bytes, message.arrival_time});
}

void Downloader::mark_as_failed(std::uint64_t key, std::string reason) {
  FetchFailure& failure = failures_[key];
  failure.reason = std::move(reason);
  failure.is_skipped = true;
}

bool Downloader::should_skip_message(std::uint64_t key, const Folder& folder, Uid uid) {
  const auto failure = failures_.find(key);
  if (failure == failures_.end() || !failure->second.is_skipped) return false;
  if (!std::exchange(failure->second.is_reported, true))
    observer_.on_skipped(format_message_name(folder, uid), failure->second.reason);
  return true;
}

void Downloader::reset_failures() {
  // A message that repeatedly causes a disconnect stays skipped until the process restarts.
  for (auto& [key, failure] : failures_)
    failure.is_skipped = failure.disconnect_count >= kMaxDisconnectsPerMessage;
}

void Downloader::rekey_cached_message(std::uint64_t old_key, std::uint64_t new_key) {
  const auto found = cache_.find(old_key);
  if (found == cache_.end()) return;
  CachedMessage message = std::move(found->second);
  cache_.erase(found);
  cache_[new_key] = std::move(message);
}

void Downloader::clear_cache() {
  cache_.clear();
  cache_bytes_ = 0;
}

}  // namespace chaff::account
