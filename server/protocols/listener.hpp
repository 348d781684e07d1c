#pragma once

#include <memory>

#include "server/protocols/address.hpp"
#include "server/protocols/service.hpp"

namespace chaff::server {

/// Serves all three protocols. A few event loop threads handle all connections, so a slow client
/// costs only its buffer. Messages are processed on worker threads, so that none can block an event
/// loop.
class Listener {
 public:
  Listener(Service& service, unsigned core_count);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// Throws if `address` cannot be bound.
  void listen(Protocol protocol, const Address& address);
  void start();
  void stop_accepting();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace chaff::server
