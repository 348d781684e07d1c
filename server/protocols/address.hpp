#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

namespace chaff::server {

/// A listen address: "unix:PATH", "HOST:PORT" or "[IPV6]:PORT".
struct Address {
  std::string text;
  std::string path;  // Empty for TCP.
  std::string host;
  std::string port;
  mode_t mode = 0;  // Permissions of a Unix socket.
};

std::optional<Address> parse_address(std::string_view text, mode_t mode);

/// Sets the umask for its lifetime, so that new Unix sockets get `address.mode`. The constructor
/// removes a stale socket left by a killed server, and throws if the path is an active socket or
/// another type of file.
class SocketFileSetup {
 public:
  explicit SocketFileSetup(const Address& address);
  SocketFileSetup(const SocketFileSetup&) = delete;
  SocketFileSetup& operator=(const SocketFileSetup&) = delete;
  ~SocketFileSetup();

 private:
  mode_t previous_umask_ = 0;
};

}  // namespace chaff::server
