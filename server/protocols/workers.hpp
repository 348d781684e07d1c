#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "base/io/blocking_scope.hpp"

namespace chaff::server {

/// Runs each task immediately on an idle thread or a new one, so that a slow task delays no other.
/// Once `max_threads` are busy, tasks are queued in FIFO order. Idle threads are reused in LIFO
/// order, to keep CPU caches warm. A thread in a `BlockingScope` does not count as busy.
class ElasticThreadPool final : private BlockingObserver {
 public:
  enum class Priority : std::uint8_t { normal, low };

  explicit ElasticThreadPool(std::size_t max_threads, Priority priority = Priority::normal)
      : max_threads_(max_threads), priority_(priority) {}
  ElasticThreadPool(const ElasticThreadPool&) = delete;
  ElasticThreadPool& operator=(const ElasticThreadPool&) = delete;
  /// Completes all queued tasks.
  ~ElasticThreadPool();

  /// `task` must not throw.
  void submit(std::function<void()> task);

 private:
  struct Worker {
    std::condition_variable wakeup;
    bool is_idle = false;
    std::jthread thread;
  };

  void begin_blocking() noexcept override;
  void end_blocking() noexcept override;
  // Both require `mutex_` to be locked.
  void start_worker_if_needed();
  Worker* claim_idle_worker();
  void run_worker(Worker& worker);

  std::size_t max_threads_;
  Priority priority_;
  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
  std::vector<Worker*> idle_workers_;
  std::size_t busy_count_ = 0;
  std::size_t blocked_count_ = 0;
  bool is_stopping_ = false;
  std::list<Worker> workers_;  // Declared last, so that the threads are joined first.
};

}  // namespace chaff::server
