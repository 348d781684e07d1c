#include "mail/message/delivery.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"
#include "mail/message/domain.hpp"
#include "mail/message/parameters.hpp"

namespace chaff::mail {
namespace {

// Protocols that relay a message within one site, or fetch it from the recipient's mailbox.
constexpr auto kLocalProtocols = std::to_array<std::string_view>(
    {" with lmtp", " with local", " with pop3", " with imap", " with spamassassin"});

// Loopback, and the ranges of RFC 1918 and RFC 4193.
bool is_private_address(std::string_view address) {
  address = ascii::strip_prefix(ascii::strip_prefix(address, "ipv6:"), "::ffff:");
  if (address.contains(':'))
    return address == "::1" || (address.find(':') == 4 && address.starts_with("fd"));
  const auto first_octet = ascii::parse_number<int>(ascii::consume_until(address, '.'));
  const auto second_octet = ascii::parse_number<int>(ascii::consume_until(address, '.'));
  return first_octet == 127 || first_octet == 10 || (first_octet == 192 && second_octet == 168) ||
         (first_octet == 172 && second_octet >= 16 && second_octet <= 31);
}

// The sender controls its HELO name, so every address in `client` must be private.
bool has_only_private_addresses(std::string_view client) {
  bool has_address = false;
  for (ascii::consume_until(client, '['); !client.empty(); ascii::consume_until(client, '[')) {
    if (!is_private_address(ascii::consume_until(client, ']'))) return false;
    has_address = true;
  }
  return has_address;
}

// "from CLIENT by SERVER with PROTOCOL ..." (RFC 5321 section 4.4).
bool is_external_received_field(const Field& field) {
  if (!ascii::iequals(field.name, "Received") || !ascii::istarts_with(field.value, "from"))
    return false;
  std::string text(field.value);
  for (char& c : text) c = ascii::is_space(c) ? ' ' : ascii::to_lower_char(c);
  std::size_t by_offset = text.size();
  for (std::size_t offset = 0;
       (offset = find_short_substring(text, " by ", offset)) != ascii::npos;)
    by_offset = offset++;
  const auto uses_protocol = [&](std::string_view protocol) {
    return find_short_substring(text, protocol, by_offset) != ascii::npos;
  };
  return std::ranges::none_of(kLocalProtocols, uses_protocol) &&
         !has_only_private_addresses(std::string_view(text).substr(0, by_offset));
}

}  // namespace

std::span<const Field> get_local_delivery_fields(std::span<const Field> fields) {
  return {fields.begin(), std::ranges::find_if(fields, is_external_received_field)};
}

std::string find_receiver_domain(std::span<const Field> fields) {
  const auto external = std::ranges::find_if(fields, is_external_received_field);
  const std::string_view received =
      external != fields.end() ? external->value : find_field(fields, "received");
  bool follows_by = false;
  for (std::size_t start = 0; start < received.size(); ++start) {
    if (received[start] == '(') {
      start = find_closing_delimiter(received, start);
    } else if (!ascii::is_space(received[start])) {
      const std::size_t end = ascii::skip_while(
          received, start, [](char c) { return !ascii::is_space(c) && c != ';'; });
      const std::string_view word = received.substr(start, end - start);
      if (follows_by) return extract_domain(word);
      follows_by = ascii::iequals(word, "by");
      start = end;
    }
  }
  return {};
}

bool is_final_delivery(std::string_view received) {
  if (find_short_substring(received, "LMTP") == ascii::npos) return false;
  // Matches only the last "with" clause, which the client cannot inject through its HELO name.
  const std::size_t offset = received.rfind("with LMTP");
  return offset != ascii::npos && offset > 0 && ascii::is_space(received[offset - 1]) &&
         received.find("with ", offset + 1) == ascii::npos;
}

}  // namespace chaff::mail
