#include "server/protocols/authorizer.hpp"

#include <algorithm>
#include <format>
#include <fstream>
#include <sstream>
#include <utility>

#include "base/common/ascii.hpp"
#include "server/protocols/log.hpp"

namespace chaff::server {
namespace {

// Higher ids are never system accounts, which excludes nobody and systemd's dynamic users.
constexpr uid_t kMaxSystemUid = 999;
constexpr std::array<std::string_view, 3> kClaimDescriptions{
    "the authenticated sender", "the user store and correspondents", "a learn request"};

// Some sites number their ordinary users from 500.
uid_t read_max_system_uid() {
  uid_t max_uid = kMaxSystemUid;
  std::ifstream file("/etc/login.defs");
  for (std::string line; std::getline(file, line);) {
    std::string name;
    uid_t uid = 0;
    if (std::istringstream(line) >> name >> uid && name == "UID_MIN" && uid > 0)
      max_uid = std::min(max_uid, uid - 1);
  }
  return max_uid;
}

}  // namespace

bool is_password_correct(std::string_view candidate, std::string_view password) {
  std::size_t difference = candidate.size() ^ password.size();
  for (std::size_t i = 0; i < password.size(); ++i)
    difference |= static_cast<unsigned char>(ascii::get_byte_or_nul(candidate, i) ^ password[i]);
  return difference == 0 && !password.empty();
}

Authorizer::Authorizer(std::string password, std::vector<Network> trusted_networks)
    : password_(std::move(password)),
      trusted_networks_(std::move(trusted_networks)),
      max_system_uid_(read_max_system_uid()) {}

bool Authorizer::authorize_claim(const Caller& caller, Claim claim,
                                 std::string_view protocol_name) {
  if (is_password_correct(caller.password, password_)) return true;
  if (caller.peer == nullptr) return false;
  const PeerIdentity& identity = caller.peer->get_identity();
  if (is_trusted(identity)) return true;
  const auto now = std::chrono::steady_clock::now();
  auto& next_log_time = next_log_times_[std::to_underlying(claim)];
  if (auto expected_time = next_log_time.load();
      now >= expected_time &&
      next_log_time.compare_exchange_strong(expected_time, now + kLogInterval)) {
    write_log(
        std::format("{}: ignored {} for {}, use a Unix socket, send the password, or set "
                    "--trusted-network (logged once in {})",
                    protocol_name, kClaimDescriptions[std::to_underlying(claim)],
                    describe_untrusted_peer(identity), kLogInterval));
  }
  return false;
}

bool Authorizer::is_trusted(const PeerIdentity& identity) const {
  if (identity.is_unix_socket || (identity.uid && *identity.uid <= max_system_uid_)) return true;
  return std::ranges::any_of(trusted_networks_, [&](const Network& network) {
    return identity.address && network.contains(*identity.address);
  });
}

std::string Authorizer::describe_untrusted_peer(const PeerIdentity& identity) const {
  if (!identity.address) return "a disconnected caller; to trust it, keep the connection open";
  return std::format(
      "untrusted caller {} ({}); to trust it, connect on loopback with a uid up to {}",
      identity.address->format(),
      identity.uid ? std::format("uid {}", *identity.uid) : identity.uid.error(), max_system_uid_);
}

}  // namespace chaff::server
