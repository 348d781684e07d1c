#include "server/protocols/dispatcher.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "store/sqlite.hpp"

namespace chaff::server {
namespace {

using asio::awaitable;
using asio::use_awaitable;

constexpr std::chrono::milliseconds kMinBusyRetryDelay{1};
constexpr std::chrono::milliseconds kMaxBusyRetryDelay{50};

// Runs `task` on `pool`, then resumes on the connection's thread. Rethrows any exception from
// `task`.
awaitable<void> run_on_pool(ElasticThreadPool& pool, const std::function<void()>& task) {
  // Not a coroutine, because coroutines must stay on one thread: see listener.cpp.
  const auto initiate = [&pool, &task](auto completion_handler) {
    pool.submit([&task, shared_handler = std::make_shared<decltype(completion_handler)>(
                            std::move(completion_handler))] {
      std::exception_ptr exception;
      try {
        task();
      } catch (...) {
        exception = std::current_exception();
      }
      const auto executor = shared_handler->get_executor();
      asio::post(executor, [exception = std::move(exception),
                            owned_handler = std::move(*shared_handler)]() mutable {
        owned_handler(exception);
      });
    });
  };
  co_await asio::async_initiate<decltype(use_awaitable), void(std::exception_ptr)>(initiate,
                                                                                   use_awaitable);
}

awaitable<void> run_with_busy_retry(ElasticThreadPool& pool, const std::function<void()>& task) {
  for (auto delay = kMinBusyRetryDelay;; delay = std::min(delay * 2, kMaxBusyRetryDelay)) {
    bool is_busy = false;
    try {
      co_await run_on_pool(pool, task);
    } catch (const store::BusyError&) {
      is_busy = true;
    }
    if (!is_busy) co_return;
    asio::steady_timer timer(co_await asio::this_coro::executor, delay);
    co_await timer.async_wait(use_awaitable);
  }
}

}  // namespace

awaitable<void> Dispatcher::dispatch_message(std::size_t message_bytes,
                                             const std::function<void()>& handler) {
  return run_on_pool(
      message_bytes <= kMaxNormalMessageBytes ? normal_message_pool_ : large_message_pool_,
      handler);
}

awaitable<void> Dispatcher::dispatch_request(Request& request, QuotaReservation& memory_reservation,
                                             RequestKind kind,
                                             const std::function<void()>& handler) {
  if (request.get_compression() &&
      (request.body.size() > kMaxInlineBytes ||
       !request.decompress_body(memory_reservation, kMaxInlineBytes))) {
    const std::function decompress_task = [&] { request.decompress_body(memory_reservation); };
    co_await run_on_pool(large_message_pool_, decompress_task);
  }
  request.start_time = std::chrono::steady_clock::now();
  if (kind == RequestKind::learn) {
    co_await run_with_busy_retry(learn_pool_, handler);
  } else {
    co_await dispatch_message(request.body.size(), handler);
  }
}

}  // namespace chaff::server
