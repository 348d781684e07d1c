#include "server/protocols/workers.hpp"

#include <sys/resource.h>

#include <exception>

namespace chaff::server {

ElasticThreadPool::~ElasticThreadPool() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  for (Worker& worker : workers_) worker.wakeup.notify_one();
}

void ElasticThreadPool::submit(std::function<void()> task) {
  std::unique_lock lock(mutex_);
  start_worker_if_needed();
  tasks_.push_back(std::move(task));
  Worker* const worker = claim_idle_worker();
  lock.unlock();
  if (worker != nullptr) worker->wakeup.notify_one();
}

void ElasticThreadPool::begin_blocking() noexcept {
  const std::lock_guard lock(mutex_);
  --busy_count_;
  ++blocked_count_;
  if (tasks_.empty() || is_stopping_) return;
  start_worker_if_needed();
  if (Worker* const worker = claim_idle_worker()) worker->wakeup.notify_one();
}

void ElasticThreadPool::end_blocking() noexcept {
  const std::lock_guard lock(mutex_);
  --blocked_count_;
  ++busy_count_;
}

void ElasticThreadPool::start_worker_if_needed() {
  if (!idle_workers_.empty() || workers_.size() >= max_threads_ + blocked_count_) return;
  try {
    std::list<Worker> started(1);
    Worker& worker = started.front();
    worker.thread = std::jthread([this, &worker] { run_worker(worker); });
    workers_.splice(workers_.end(), started);
  } catch (const std::exception&) {
    if (workers_.empty()) throw;
  }
}

ElasticThreadPool::Worker* ElasticThreadPool::claim_idle_worker() {
  if (idle_workers_.empty()) return nullptr;
  Worker* const worker = idle_workers_.back();
  idle_workers_.pop_back();
  worker->is_idle = false;
  return worker;
}

void ElasticThreadPool::run_worker(Worker& worker) {
  // On Linux, setpriority affects only the calling thread.
  constexpr int kLowPriorityNiceValue = 10;
  if (priority_ == Priority::low) ::setpriority(PRIO_PROCESS, 0, kLowPriorityNiceValue);
  thread_blocking_observer = this;
  std::unique_lock lock(mutex_);
  while (!tasks_.empty() || !is_stopping_) {
    if (tasks_.empty() || (busy_count_ >= max_threads_ && !is_stopping_)) {
      idle_workers_.push_back(&worker);
      worker.is_idle = true;
      worker.wakeup.wait(lock, [&] { return !worker.is_idle || is_stopping_; });
      continue;
    }
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++busy_count_;
    lock.unlock();
    task();
    lock.lock();
    --busy_count_;
  }
}

}  // namespace chaff::server
