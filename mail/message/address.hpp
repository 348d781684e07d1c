#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace chaff::mail {

inline constexpr std::size_t kMaxAddresses = 500;

struct AddressEntry {
  std::string address;
  /// Still quoted and encoded. For an address without angle brackets, this is its comment.
  std::string_view display_name;
};

/// Like `parse_addresses`, but with each entry's display name.
std::vector<AddressEntry> parse_address_entries(std::string_view field_value);

/// Returns the addresses in a field such as From or To, in lower case. Ignores addresses inside
/// display names and comments. An invalid entry yields an empty string.
std::vector<std::string> parse_addresses(std::string_view field_value);

/// Returns `address` in lower case, without angle brackets or a "+detail" suffix.
std::string normalize_address(std::string_view address);

}  // namespace chaff::mail
