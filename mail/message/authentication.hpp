#pragma once

// Parses the SPF, DKIM, DMARC and ARC results in a message's header (RFC 8601).

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mail/message/header.hpp"

namespace chaff::mail {

/// What one or more fields say about the From domain.
struct MethodResults {
  bool has_spf = false;
  bool has_dkim = false;
  bool has_dmarc = false;
  /// DMARC, or Microsoft's composite authentication, failed.
  bool has_policy_failure = false;
  /// DMARC passed for the From domain, or SPF or DKIM for a domain aligned with it.
  bool has_aligned_pass = false;
  /// SPF or DKIM failed for an aligned domain.
  bool has_aligned_failure = false;
  /// A valid ARC chain says that the From domain passed at an earlier hop.
  bool has_arc_pass = false;
};

/// One Authentication-Results field.
struct AuthenticationReport {
  std::string authserv_id;  // In lower case. Microsoft's fields have none.
  MethodResults results;
  /// Whether a failure of DMARC is for the From domain, and not for one that a list has replaced.
  bool is_about_from_domain = true;
};

/// Further fields are ignored. They are the furthest from the receiving server.
inline constexpr std::size_t kMaxAuthenticationReports = 16;

struct AuthenticationFields {
  std::vector<AuthenticationReport> reports;  // From the top.
  /// Whether the topmost Received-SPF reports a failure for an aligned domain.
  bool has_received_spf_failure = false;
  /// The methods that failed in any field and for any domain: "spf", "dkim" and "dmarc".
  std::vector<std::string_view> failed_methods;
};

/// `from_domain` is the registrable domain of the From address.
AuthenticationFields parse_authentication_fields(std::span<const Field> fields,
                                                 std::string_view from_domain);

}  // namespace chaff::mail
