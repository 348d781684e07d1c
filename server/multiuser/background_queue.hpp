#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace chaff::multiuser {

/// Runs tasks sequentially on a worker thread, so that requests do not wait for them. Queued tasks
/// may be dropped at shutdown, so use it only for work that is retried or recovered elsewhere.
class BackgroundQueue {
 public:
  static constexpr std::size_t kMaxTasks = 10'000;

  /// `description` completes "cannot ..." in a warning.
  BackgroundQueue(std::string description, std::function<void(std::string_view)> warn);

  /// Does nothing if `name` is not empty and a task with that name is queued or running.
  void enqueue_task(std::string name, std::function<void()> task);

 private:
  void run_worker(const std::stop_token& stop_token);

  std::string description_;
  std::function<void(std::string_view)> warn_;
  std::mutex mutex_;
  std::condition_variable_any task_available_;
  std::deque<std::pair<std::string, std::function<void()>>> tasks_;  // Includes the running task.
  // Started by the first task. Declared last, so that it is joined before the other members are
  // destroyed.
  std::jthread thread_;
};

}  // namespace chaff::multiuser
