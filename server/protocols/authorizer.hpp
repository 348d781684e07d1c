#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/protocols/peer.hpp"

namespace chaff::server {

/// The origin of a request.
struct Caller {
  Peer* peer = nullptr;
  std::string_view password;
};

/// The parts of a request that change or reveal users' data.
enum class Claim : std::uint8_t { local_sender, user_data, learning };

/// Compares in constant time. An empty `password` matches nothing.
bool is_password_correct(std::string_view candidate, std::string_view password);

/// Decides whose claims count. Thread-safe.
class Authorizer {
 public:
  /// Minimum time between log lines about one kind of claim.
  static constexpr std::chrono::seconds kLogInterval{60};

  Authorizer(std::string password, std::vector<Network> trusted_networks);

  /// Whether `caller` has the password, uses a Unix socket, is in a trusted network, or is root or
  /// a system account on loopback. If not, logs that `claim` is ignored.
  bool authorize_claim(const Caller& caller, Claim claim, std::string_view protocol_name);

 private:
  [[nodiscard]] bool is_trusted(const PeerIdentity& identity) const;
  [[nodiscard]] std::string describe_untrusted_peer(const PeerIdentity& identity) const;

  std::string password_;
  std::vector<Network> trusted_networks_;
  uid_t max_system_uid_;
  std::array<std::atomic<std::chrono::steady_clock::time_point>, 3> next_log_times_{};  // By claim.
};

}  // namespace chaff::server
