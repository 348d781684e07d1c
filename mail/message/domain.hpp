#pragma once

#include <string>
#include <string_view>

namespace chaff::mail {

inline constexpr std::size_t kMaxHostBytes = 255;

/// Returns `host` in lower-case Unicode without a trailing dot, whether it is given in Punycode
/// ("xn--") or in Unicode (UTS 46). Truncates it to `kMaxHostBytes` first.
std::string normalize_host(std::string_view host);

/// Returns the registrable domain of the normalized `host` according to the Public Suffix List,
/// such as "bank.co.uk".
std::string_view get_registrable_domain(const std::string& host);

/// Returns the normalized registrable domain of an address or a host. Two identifiers are aligned
/// (RFC 7489 section 3.1) if the results are equal.
std::string extract_domain(std::string_view address_or_host);

}  // namespace chaff::mail
