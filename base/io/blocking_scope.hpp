#pragma once

namespace chaff {

/// Lets a thread pool run other tasks while one of its threads waits for another process.
class BlockingObserver {
 public:
  virtual void begin_blocking() noexcept = 0;
  virtual void end_blocking() noexcept = 0;

 protected:
  ~BlockingObserver() = default;
};

/// Set by the pool that owns the thread; null on any other thread.
inline thread_local BlockingObserver* thread_blocking_observer = nullptr;

/// Marks the calling thread as blocked while it exists. Must not be nested.
class BlockingScope {
 public:
  BlockingScope() {
    if (thread_blocking_observer != nullptr) thread_blocking_observer->begin_blocking();
  }
  BlockingScope(const BlockingScope&) = delete;
  BlockingScope& operator=(const BlockingScope&) = delete;
  ~BlockingScope() {
    if (thread_blocking_observer != nullptr) thread_blocking_observer->end_blocking();
  }
};

}  // namespace chaff
