#pragma once

#include <netinet/in.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace chaff::server {

/// An IPv6 address, or an IPv4 address in its mapped form, in network byte order.
struct IpAddress {
  std::array<std::uint8_t, sizeof(in6_addr)> bytes{};

  static IpAddress from_ipv4(in_addr address);
  [[nodiscard]] bool is_ipv4() const;
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] std::string format() const;
};

struct Network {
  IpAddress address;
  unsigned prefix_bits = 0;  // Of the 128 in `address`.

  [[nodiscard]] bool contains(const IpAddress& candidate) const;
};

/// Parses "ADDRESS/BITS" or a single address. An IPv6 address may be in brackets.
std::optional<Network> parse_network(std::string_view text);

}  // namespace chaff::server
