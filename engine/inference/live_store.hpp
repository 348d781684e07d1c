#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "engine/inference/store_reader.hpp"

namespace chaff::inference {

/// Tracks the current store at a path, for a long-running process. The store may be missing at
/// first, and may later be trained, corrupted or replaced.
class LiveStore {
 public:
  static constexpr std::chrono::milliseconds kMaxAge{100};

  explicit LiveStore(std::string path) : path_(std::move(path)) {}

  /// Returns a reader whose data is at most `kMaxAge` old. Throws if there is no usable store.
  std::shared_ptr<StoreReader> get_reader();
  /// Like `get_reader`, but returns null if there is no store yet.
  std::shared_ptr<StoreReader> get_reader_if_exists();

  /// Forces the next `get_reader` call to refresh, such as after this process has written to the
  /// store.
  void invalidate();

  /// Closes the reader. Call this when a read-only store has become writable.
  void reopen();

  [[nodiscard]] const std::string& get_path() const { return path_; }

 private:
  void refresh_reader();

  std::string path_;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_refresh_time_;
  std::shared_ptr<StoreReader> reader_;
  std::optional<Error> last_error_;
  ino_t inode_ = 0;
};

}  // namespace chaff::inference
