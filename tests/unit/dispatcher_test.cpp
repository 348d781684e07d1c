#include "server/protocols/dispatcher.hpp"

#include <atomic>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <chrono>
#include <latch>

#include "support.hpp"

namespace chaff::test {
namespace {

using server::Dispatcher;

enum class Workload : std::uint8_t { normal_message, large_message, learn_request };

// A dispatcher for one core, whose handlers either return at once or block until destruction.
class DispatcherFixture {
 public:
  DispatcherFixture() = default;
  DispatcherFixture(const DispatcherFixture&) = delete;
  DispatcherFixture& operator=(const DispatcherFixture&) = delete;
  ~DispatcherFixture() {
    release_latch_.count_down();
    CHECK(run_until([this] { return completed_count_ == started_count_; }));
  }

  void start_blocking_requests(Workload workload, std::size_t request_count) {
    for (std::size_t i = 0; i < request_count; ++i) {
      start_request(workload, [this] {
        ++blocked_count_;
        release_latch_.wait();
      });
    }
  }

  bool wait_for_blocked_threads(std::size_t thread_count) {
    return run_until([&] { return blocked_count_ == thread_count; });
  }

  // Returns whether a new request completes while the others are blocked.
  bool complete_request(Workload workload) {
    const std::size_t expected_count = completed_count_ + 1;
    start_request(workload, [] {});
    return run_until([&] { return completed_count_ == expected_count; });
  }

 private:
  void start_request(Workload workload, std::function<void()> handler) {
    ++started_count_;
    boost::asio::co_spawn(context_, dispatch_workload(workload, std::move(handler)),
                          [this](const std::exception_ptr& exception) {
                            CHECK_FALSE(exception);
                            ++completed_count_;
                          });
  }

  boost::asio::awaitable<void> dispatch_workload(Workload workload, std::function<void()> handler) {
    if (workload == Workload::learn_request) {
      server::Request request;
      server::QuotaReservation reservation(memory_quota_);
      co_await dispatcher_.dispatch_request(request, reservation, server::RequestKind::learn,
                                            handler);
    } else {
      const std::size_t excess_bytes = workload == Workload::large_message ? 1 : 0;
      co_await dispatcher_.dispatch_message(Dispatcher::kMaxNormalMessageBytes + excess_bytes,
                                            handler);
    }
  }

  // The timeout is reached only if the test fails.
  bool run_until(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
    while (!condition() && std::chrono::steady_clock::now() < deadline)
      context_.run_for(std::chrono::milliseconds(1));
    return condition();
  }

  boost::asio::io_context context_{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_guard_{
      context_.get_executor()};
  server::Quota memory_quota_{server::kMaxBufferedBytes};
  std::latch release_latch_{1};
  std::atomic<std::size_t> blocked_count_ = 0;
  std::size_t started_count_ = 0;
  std::size_t completed_count_ = 0;
  Dispatcher dispatcher_{1};  // Declared last, so that its threads are joined first.
};

// More than any pool has threads, so that a shared pool would be exhausted.
constexpr std::size_t kExcessRequestCount = 2 * Dispatcher::kMaxNormalMessageThreads;

TEST_CASE_FIXTURE(DispatcherFixture,
                  "blocked normal messages delay no other while a thread remains") {
  start_blocking_requests(Workload::normal_message, Dispatcher::kMaxNormalMessageThreads - 1);
  REQUIRE(wait_for_blocked_threads(Dispatcher::kMaxNormalMessageThreads - 1));
  CHECK(complete_request(Workload::normal_message));
}

TEST_CASE_FIXTURE(DispatcherFixture, "an exhausted pool of normal messages delays no other pool") {
  start_blocking_requests(Workload::normal_message, kExcessRequestCount);
  REQUIRE(wait_for_blocked_threads(Dispatcher::kMaxNormalMessageThreads));
  CHECK(complete_request(Workload::large_message));
  CHECK(complete_request(Workload::learn_request));
}

TEST_CASE_FIXTURE(DispatcherFixture, "an exhausted pool of large messages delays no other pool") {
  start_blocking_requests(Workload::large_message, kExcessRequestCount);
  REQUIRE(wait_for_blocked_threads(1));
  CHECK(complete_request(Workload::normal_message));
  CHECK(complete_request(Workload::learn_request));
}

TEST_CASE_FIXTURE(DispatcherFixture, "an exhausted pool of learn requests delays no other pool") {
  start_blocking_requests(Workload::learn_request, kExcessRequestCount);
  REQUIRE(wait_for_blocked_threads(Dispatcher::kMaxLearnThreads));
  CHECK(complete_request(Workload::normal_message));
  CHECK(complete_request(Workload::large_message));
}

}  // namespace
}  // namespace chaff::test
