#pragma once

// Transport to an IMAP server. With TLS, the certificate and host name are always verified. Every
// wait is bounded: it throws `ConnectionError` on timeout, or `CancelledError` on shutdown.

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "sync/imap/response.hpp"
#include "sync/imap/url.hpp"

namespace chaff::imap {

inline constexpr std::chrono::seconds kDefaultTimeout{60};

struct ConnectionOptions {
  Url url;
  /// CA certificates to trust instead of the system's trust store.
  std::string ca_file;
  std::chrono::seconds timeout = kDefaultTimeout;
  const std::atomic<bool>* is_stopping = nullptr;
};

class Connection {
 public:
  explicit Connection(ConnectionOptions options);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  void start_tls();
  [[nodiscard]] bool is_encrypted() const;
  [[nodiscard]] bool is_on_loopback() const;
  [[nodiscard]] const ConnectionOptions& get_options() const { return options_; }

  void send(std::string_view bytes);
  /// The views in the response are valid until the next response is received.
  Response receive();
  /// Returns nullopt if no response arrives by `deadline`. Time during system suspend counts
  /// towards it.
  std::optional<Response> receive_until(std::chrono::system_clock::time_point deadline);

 private:
  struct Socket;

  std::optional<Response> parse_buffered_response();

  ConnectionOptions options_;
  std::unique_ptr<Socket> socket_;
  std::string receive_buffer_;
  std::size_t consumed_bytes_ = 0;  // Offset into `receive_buffer_`.
};

}  // namespace chaff::imap
