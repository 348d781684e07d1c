#include "engine/inference/live_store.hpp"

#include <sys/stat.h>

#include <thread>
#include <utility>

#include "store/open.hpp"

namespace chaff::inference {

std::shared_ptr<StoreReader> LiveStore::get_reader() {
  const std::lock_guard lock(mutex_);
  if (std::chrono::steady_clock::now() >= next_refresh_time_) {
    refresh_reader();
    next_refresh_time_ = std::chrono::steady_clock::now() + kMaxAge;
  }
  if (last_error_) throw last_error_->clone();
  return reader_;
}

std::shared_ptr<StoreReader> LiveStore::get_reader_if_exists() {
  try {
    return store::path_exists(path_) ? get_reader() : nullptr;
  } catch (const Error& error) {
    if (error.get_kind() != ErrorKind::not_found) throw;
    return nullptr;
  }
}

void LiveStore::invalidate() {
  const std::lock_guard lock(mutex_);
  next_refresh_time_ = {};
}

// A process's connections share the write-ahead log's index. If the first one opened it read-only,
// none can write until all have closed.
void LiveStore::reopen() {
  const std::lock_guard lock(mutex_);
  next_refresh_time_ = {};
  const std::weak_ptr<StoreReader> old_reader = std::exchange(reader_, nullptr);
  const auto deadline = std::chrono::steady_clock::now() + kMaxAge;
  while (!old_reader.expired() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void LiveStore::refresh_reader() {
  struct stat status{};
  if (::stat(path_.c_str(), &status) != 0 || status.st_ino != inode_) reader_.reset();
  inode_ = status.st_ino;
  try {
    if (reader_) reader_->refresh();
    if (!reader_) reader_ = std::make_shared<StoreReader>(path_);
    last_error_.reset();
  } catch (const Error& error) {
    reader_.reset();
    last_error_ = error;
  }
}

}  // namespace chaff::inference
