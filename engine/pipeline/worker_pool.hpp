#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace chaff::pipeline {

/// A thread pool with a FIFO task queue. The destructor discards tasks that have not started.
class WorkerPool {
 public:
  /// Starts threads until there are `thread_count`, or until the system cannot create more.
  void start_threads(unsigned thread_count);

  std::future<void> submit(std::packaged_task<void()> task);

  /// Runs the next queued task on the calling thread. Returns false if the queue is empty.
  bool run_pending_task();

 private:
  void run_worker_loop(const std::stop_token& stop_token);

  std::mutex mutex_;
  std::condition_variable_any task_available_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::vector<std::jthread> threads_;  // Declared last, so they are joined first on destruction.
};

}  // namespace chaff::pipeline
