#include "sync/imap/url.hpp"

#include <format>

#include "base/common/ascii.hpp"
#include "base/common/error.hpp"
#include "mail/message/transfer_encoding.hpp"

namespace chaff::imap {
namespace {

constexpr std::uint16_t kTlsPort = 993;
constexpr std::uint16_t kPlaintextPort = 143;

Error make_url_error(std::string_view reason) {
  return {ErrorKind::usage,
          std::format("the URL {}; expected imaps://USER@HOST or imaps://USER@HOST:PORT", reason)};
}

}  // namespace

std::string Url::get_account_name() const {
  const std::string name = ascii::to_lower(user + '@' + host);
  return port == kTlsPort || port == kPlaintextPort ? name : std::format("{}:{}", name, port);
}

Url parse_url(std::string_view text) {
  text = ascii::trim(text);
  Url url{.uses_implicit_tls = ascii::istarts_with(text, "imaps://")};
  if (!url.uses_implicit_tls && !ascii::istarts_with(text, "imap://"))
    throw make_url_error("starts with neither imaps:// nor imap://");
  text.remove_prefix(text.find("//") + 2);
  if (text.ends_with('/')) text.remove_suffix(1);
  // Splits at the last '@', since the user name is often an email address.
  const std::size_t at_sign_offset = text.rfind('@');
  if (at_sign_offset == ascii::npos || at_sign_offset == 0) throw make_url_error("names no user");
  if (text.substr(0, at_sign_offset).contains(':'))
    throw Error(ErrorKind::usage,
                "the URL contains a password, which other users can see; use --password-command");
  url.user = mail::decode_percent(text.substr(0, at_sign_offset));
  if (std::ranges::any_of(url.user, [](char c) { return ascii::is_ascii(c) && c < ' '; }))
    throw make_url_error("has a control character");
  text.remove_prefix(at_sign_offset + 1);
  if (text.contains('/')) throw make_url_error("names a folder, but all folders are read");
  if (text.starts_with('[')) {
    url.host = ascii::consume_until(text, ']').substr(1);
    text = ascii::strip_prefix(text, ":");
  } else {
    url.host = ascii::consume_until(text, ':');
  }
  if (url.host.empty()) throw make_url_error("names no host");
  url.port = url.uses_implicit_tls ? kTlsPort : kPlaintextPort;
  if (!text.empty()) url.port = ascii::parse_number<std::uint16_t>(text).value_or(0);
  if (url.port == 0) throw make_url_error("has an invalid port");
  return url;
}

}  // namespace chaff::imap
