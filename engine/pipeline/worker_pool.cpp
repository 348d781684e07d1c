#include "engine/pipeline/worker_pool.hpp"

#include <system_error>

namespace chaff::pipeline {

void WorkerPool::start_threads(unsigned thread_count) {
  try {
    while (threads_.size() < thread_count) {
      threads_.emplace_back(
          [this](const std::stop_token& stop_token) { run_worker_loop(stop_token); });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): callers run the tasks.
  }
}

std::future<void> WorkerPool::submit(std::packaged_task<void()> task) {
  std::future<void> result = task.get_future();
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  task_available_.notify_one();
  return result;
}

bool WorkerPool::run_pending_task() {
  std::unique_lock lock(mutex_);
  if (tasks_.empty()) return false;
  std::packaged_task<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  lock.unlock();
  task();
  return true;
}

void WorkerPool::run_worker_loop(const std::stop_token& stop_token) {
  while (!stop_token.stop_requested()) {
    if (run_pending_task()) continue;
    std::unique_lock lock(mutex_);
    task_available_.wait(lock, stop_token, [this] { return !tasks_.empty(); });
  }
}

}  // namespace chaff::pipeline
