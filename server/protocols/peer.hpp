#pragma once

#include <sys/types.h>

#include <expected>
#include <optional>
#include <string>

#include "server/protocols/network.hpp"

namespace chaff::server {

struct PeerIdentity {
  bool is_unix_socket = false;
  /// Unset for a Unix socket, and after a connection reset.
  std::optional<IpAddress> address;
  /// The owner of a loopback peer's socket, or why it is unknown.
  std::expected<uid_t, std::string> uid = std::unexpected("not on loopback");
};

/// The other end of a connection. For one thread at a time.
class Peer {
 public:
  explicit Peer(int descriptor) : descriptor_(descriptor) {}

  /// The first call queries the kernel, and must be made while the socket is open.
  const PeerIdentity& get_identity();

 private:
  int descriptor_;
  std::optional<PeerIdentity> identity_;
};

}  // namespace chaff::server
