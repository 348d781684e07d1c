#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <utility>

namespace chaff::multiuser {

/// Detects stores whose writers make no progress. Thread-safe.
class WriteMonitor {
 public:
  /// Shorter than the timeout of a learn request, so that one such failure is always reported.
  static constexpr std::chrono::seconds kMaxBlockedTime{15};

  /// Calls `write`, which updates the store at `path`. Rethrows any exception.
  void run_write(const std::string& path, const std::function<void()>& write);

  /// Names a store whose write has been running or finding it locked for `kMaxBlockedTime`, and is
  /// still blocked. Returns an empty string if there is none.
  std::string describe_blocked_store();

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  std::list<std::pair<std::string, Clock::time_point>> running_writes_;  // Oldest first.
  /// By path, the start of the first write to find the store locked since the last that did not.
  std::map<std::string, Clock::time_point> first_busy_times_;
};

}  // namespace chaff::multiuser
