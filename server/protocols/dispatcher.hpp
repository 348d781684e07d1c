#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "server/protocols/asio.hpp"
#include "server/protocols/request.hpp"
#include "server/protocols/workers.hpp"

namespace chaff::server {

enum class RequestKind : std::uint8_t { classify, learn };

/// Runs all work that may be slow or wait for a store, which must never run on a connection's
/// thread. Normal messages, large messages and learn requests each have a thread pool, so that none
/// can starve the others. Each method resumes on the caller's thread, and rethrows any exception
/// from `handler`.
class Dispatcher {
 public:
  /// Larger messages are queued in a small, low-priority pool, so that they cannot exhaust memory
  /// or CPU.
  static constexpr std::size_t kMaxNormalMessageBytes = std::size_t{4} << 20;
  static constexpr std::size_t kMaxNormalMessageThreads = 64;
  static constexpr std::size_t kMaxLearnThreads = 16;

  explicit Dispatcher(std::size_t core_count)
      : large_message_pool_(core_count, ElasticThreadPool::Priority::low) {}

  /// Runs `handler` in the pool for messages of `message_bytes`.
  asio::awaitable<void> dispatch_message(std::size_t message_bytes,
                                         const std::function<void()>& handler);

  /// Decompresses `request` and runs `handler`. A learn request is retried while `handler` throws
  /// `store::BusyError`, and occupies no thread between attempts.
  asio::awaitable<void> dispatch_request(Request& request, QuotaReservation& memory_reservation,
                                         RequestKind kind, const std::function<void()>& handler);

 private:
  ElasticThreadPool normal_message_pool_{kMaxNormalMessageThreads};
  ElasticThreadPool large_message_pool_;
  ElasticThreadPool learn_pool_{kMaxLearnThreads};
};

}  // namespace chaff::server
