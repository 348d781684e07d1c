#include "server/multiuser/write_monitor.hpp"

#include <exception>
#include <format>

#include "store/open.hpp"

namespace chaff::multiuser {
namespace {

bool is_store_locked(const std::string& path) {
  if (!store::path_exists(path)) return false;
  try {
    const auto database = store::open_for_writing(path, store::IfMissing::fail, {});
    const store::Transaction transaction(*database, store::Access::write);
    return false;
  } catch (const Error& error) {
    return dynamic_cast<const store::BusyError*>(&error) != nullptr;
  }
}

std::string format_blocked_error(const std::string& path) {
  return std::format(
      "{}: a write has been blocked for more than {}; look for a process that holds the store's "
      "lock",
      path, WriteMonitor::kMaxBlockedTime);
}

}  // namespace

void WriteMonitor::run_write(const std::string& path, const std::function<void()>& write) {
  std::unique_lock lock(mutex_);
  const auto entry = running_writes_.emplace(running_writes_.end(), path, Clock::now());
  lock.unlock();
  std::exception_ptr exception;
  bool is_busy = false;
  try {
    write();
  } catch (const std::exception& error) {
    exception = std::current_exception();
    is_busy = dynamic_cast<const store::BusyError*>(&error) != nullptr;
  }
  lock.lock();
  if (is_busy) {
    first_busy_times_.insert(*entry);
  } else {
    first_busy_times_.erase(path);
  }
  running_writes_.erase(entry);
  if (exception) std::rethrow_exception(exception);
}

std::string WriteMonitor::describe_blocked_store() {
  const Clock::time_point oldest_allowed_time = Clock::now() - kMaxBlockedTime;
  std::unique_lock lock(mutex_);
  if (!running_writes_.empty() && running_writes_.front().second < oldest_allowed_time)
    return format_blocked_error(running_writes_.front().first);
  const auto first_busy_times = first_busy_times_;
  lock.unlock();
  for (const auto& [path, first_busy_time] : first_busy_times) {
    if (first_busy_time >= oldest_allowed_time) continue;
    // The lock may have been released since the last write timed out.
    if (is_store_locked(path)) return format_blocked_error(path);
    const std::lock_guard erase_lock(mutex_);
    first_busy_times_.erase(path);
  }
  return {};
}

}  // namespace chaff::multiuser
