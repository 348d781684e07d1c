#include "server/multiuser/background_queue.hpp"

#include <algorithm>
#include <format>
#include <utility>

namespace chaff::multiuser {

BackgroundQueue::BackgroundQueue(std::string description,
                                 std::function<void(std::string_view)> warn)
    : description_(std::move(description)), warn_(std::move(warn)) {}

void BackgroundQueue::enqueue_task(std::string name, std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  if (!name.empty() &&
      std::ranges::any_of(tasks_, [&](auto& queued_task) { return queued_task.first == name; }))
    return;
  if (tasks_.size() == kMaxTasks)
    return warn_(
        std::format("cannot {}: the queue is at its limit of {} tasks", description_, kMaxTasks));
  tasks_.emplace_back(std::move(name), std::move(task));
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop_token) { run_worker(stop_token); });
  task_available_.notify_one();
}

void BackgroundQueue::run_worker(const std::stop_token& stop_token) {
  std::unique_lock lock(mutex_);
  while (task_available_.wait(lock, stop_token, [this] { return !tasks_.empty(); })) {
    const std::function<void()> task = std::move(tasks_.front().second);
    lock.unlock();
    try {
      task();
    } catch (const std::exception& error) {
      warn_("cannot " + description_ + ": " + error.what());
    }
    lock.lock();
    tasks_.pop_front();
  }
}

}  // namespace chaff::multiuser
