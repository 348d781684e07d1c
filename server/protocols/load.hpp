#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <limits>
#include <utility>

#include "mail/message/limits.hpp"

namespace chaff::server {

/// The spamd and HTTP protocols reject a larger message, and their clients then deliver it
/// unmodified.
inline constexpr std::size_t kMaxRequestBytes = 2 * mail::kMaxMessageBytes;
inline constexpr std::size_t kMaxRequestHeadBytes = std::size_t{256} << 10;
/// Maximum total of buffered bytes over all connections.
inline constexpr std::size_t kMaxBufferedBytes = std::size_t{1} << 30;
/// Bytes of each request that do not count against `kMaxBufferedBytes`, so that large messages
/// cannot starve small ones.
inline constexpr std::size_t kQuotaExemptBytes = std::size_t{256} << 10;
/// Copying or decompressing up to this size on the connection's thread is faster than dispatching
/// it to a pool.
inline constexpr std::size_t kMaxInlineBytes = std::size_t{256} << 10;
/// Maximum duration of one request, even if the client keeps sending data.
inline constexpr std::chrono::minutes kMaxRequestTime{10};

/// Thread-safe usage counter for a server-wide resource, capped at `limit`.
class Quota {
 public:
  /// The first `exempt_amount` units of each reservation are not counted.
  explicit Quota(std::size_t limit, std::size_t exempt_amount = 0)
      : limit_(limit), exempt_amount_(exempt_amount) {}

  [[nodiscard]] std::size_t get_usage() const { return usage_; }
  [[nodiscard]] std::size_t get_rejection_count() const { return rejection_count_; }

 private:
  friend class QuotaReservation;

  std::size_t limit_;
  std::size_t exempt_amount_;
  std::atomic<std::size_t> usage_ = 0;
  std::atomic<std::size_t> rejection_count_ = 0;
};

/// A reserved part of a quota, released on destruction.
class QuotaReservation {
 public:
  explicit QuotaReservation(Quota& quota) : quota_(quota) {}
  QuotaReservation(QuotaReservation&& other) noexcept
      : quota_(other.quota_), amount_(std::exchange(other.amount_, 0)) {}
  QuotaReservation& operator=(QuotaReservation&&) = delete;
  ~QuotaReservation() { quota_.usage_ -= amount_; }

  /// Grows the reservation to `amount` and returns whether the quota allows it. On failure,
  /// atomically releases the whole reservation; otherwise reservations that grow concurrently would
  /// all fail together. Does nothing if `amount` is already reserved.
  bool grow_to(std::size_t amount) {
    amount -= std::min(amount, quota_.exempt_amount_);
    if (amount <= amount_) return true;
    std::size_t usage = quota_.usage_;
    bool is_within_limit = false;
    do {
      is_within_limit = usage - amount_ + amount <= quota_.limit_;
    } while (!quota_.usage_.compare_exchange_weak(
        usage, usage - amount_ + (is_within_limit ? amount : 0)));
    amount_ = is_within_limit ? amount : 0;
    if (!is_within_limit) ++quota_.rejection_count_;
    return is_within_limit;
  }

 private:
  Quota& quota_;
  std::size_t amount_ = 0;
};

struct ServerLoad {
  explicit ServerLoad(std::size_t max_connections)
      : connections(max_connections), milter_connections(max_connections) {}

  Quota connections;
  Quota milter_connections;  // Separate, so that other clients cannot make the mail server defer.
  Quota buffered_bytes{kMaxBufferedBytes, kQuotaExemptBytes};
  Quota requests{std::numeric_limits<std::size_t>::max()};
  /// Once set, in-flight requests are completed and no new ones are started.
  std::atomic<bool> is_stopping = false;
};

/// The reservations of one request, from its first byte to the end of its response.
struct InFlightRequest {
  explicit InFlightRequest(ServerLoad& load)
      : request_slot(load.requests), memory_reservation(load.buffered_bytes) {
    request_slot.grow_to(1);
  }

  QuotaReservation request_slot;
  QuotaReservation memory_reservation;
};

}  // namespace chaff::server
