#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace chaff::imap {

struct Url {
  std::string user;
  std::string host;
  std::uint16_t port = 0;
  bool uses_implicit_tls = true;

  /// Returns "USER@HOST", followed by ":PORT" unless the port is 143 or 993.
  [[nodiscard]] std::string get_account_name() const;
};

/// Parses "imaps://USER@HOST[:PORT]" or "imap://...". Throws a usage error that omits `text`, since
/// it may contain a password.
Url parse_url(std::string_view text);

}  // namespace chaff::imap
