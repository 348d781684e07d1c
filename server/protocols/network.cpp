#include "server/protocols/network.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "base/common/ascii.hpp"

namespace chaff::server {
namespace {

constexpr std::array<std::uint8_t, 12> kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
constexpr unsigned kIpv4Bits = 32;
constexpr unsigned kIpv6Bits = 128;

}  // namespace

IpAddress IpAddress::from_ipv4(in_addr address) {
  IpAddress result;
  std::ranges::copy(kMappedPrefix, result.bytes.begin());
  std::memcpy(&result.bytes[kMappedPrefix.size()], &address, sizeof address);
  return result;
}

bool IpAddress::is_ipv4() const {
  return std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), bytes.begin());
}

bool IpAddress::is_loopback() const {
  return is_ipv4() ? bytes[kMappedPrefix.size()] == IN_LOOPBACKNET
                   : std::ranges::equal(bytes, in6addr_loopback.s6_addr);
}

std::string IpAddress::format() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(is_ipv4() ? AF_INET : AF_INET6, &bytes[is_ipv4() ? kMappedPrefix.size() : 0],
              text.data(), text.size());
  return text.data();
}

bool Network::contains(const IpAddress& candidate) const {
  if (address.is_ipv4() != candidate.is_ipv4()) return false;
  for (unsigned bit = 0; bit < prefix_bits; ++bit) {
    if (((address.bytes[bit / 8] ^ candidate.bytes[bit / 8]) & (0x80 >> (bit % 8))) != 0)
      return false;
  }
  return true;
}

std::optional<Network> parse_network(std::string_view text) {
  const bool has_prefix = text.contains('/');
  std::string host(ascii::consume_until(text, '/'));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  IpAddress address;
  unsigned max_bits = kIpv6Bits;
  if (in_addr ipv4_address{}; ::inet_pton(AF_INET, host.c_str(), &ipv4_address) == 1) {
    address = IpAddress::from_ipv4(ipv4_address);
    max_bits = kIpv4Bits;
  } else if (::inet_pton(AF_INET6, host.c_str(), address.bytes.data()) != 1) {
    return std::nullopt;
  }
  const auto bit_count = has_prefix ? ascii::parse_number<unsigned>(text) : max_bits;
  if (!bit_count || *bit_count > max_bits) return std::nullopt;
  return Network{address, kIpv6Bits - max_bits + *bit_count};
}

}  // namespace chaff::server
