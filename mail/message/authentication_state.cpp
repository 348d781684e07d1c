#include "mail/message/authentication_state.hpp"

#include <algorithm>
#include <string>

#include "mail/message/domain.hpp"

namespace chaff::mail {
namespace {

// A server reports each method once, and some servers do not delete a sender's field that bears
// their id. So a field that repeats a method, or follows a complete report, is not the server's.
MethodResults merge_results(std::span<const AuthenticationReport> reports) {
  MethodResults merged;
  for (const AuthenticationReport& report : reports) {
    const MethodResults& results = report.results;
    if ((merged.has_spf && results.has_spf) || (merged.has_dkim && results.has_dkim) ||
        (merged.has_dmarc && results.has_dmarc))
      break;
    // A server checks ARC before DMARC, or reports both in one field.
    merged.has_arc_pass |= results.has_arc_pass && !merged.has_dmarc;
    merged.has_spf |= results.has_spf;
    merged.has_dkim |= results.has_dkim;
    merged.has_dmarc |= results.has_dmarc;
    merged.has_policy_failure |= results.has_policy_failure;
    merged.has_aligned_pass |= results.has_aligned_pass;
    merged.has_aligned_failure |= results.has_aligned_failure;
    if (results.has_spf && (results.has_dkim || results.has_dmarc)) break;
  }
  return merged;
}

AuthenticationState get_state(const MethodResults& results, bool has_received_spf_failure) {
  // Anyone can seal an ARC chain, so it only excuses a failure.
  const AuthenticationState failure_state =
      results.has_arc_pass ? AuthenticationState::unknown : AuthenticationState::failed;
  if (results.has_policy_failure) return failure_state;
  if (results.has_aligned_pass) return AuthenticationState::passed;
  return results.has_aligned_failure || (has_received_spf_failure && !results.has_spf)
             ? failure_state
             : AuthenticationState::unknown;
}

bool reports_failure(const AuthenticationReport& report) {
  return report.is_about_from_domain &&
         get_state(report.results, false) == AuthenticationState::failed;
}

}  // namespace

std::string_view to_string(AuthenticationState state) {
  if (state == AuthenticationState::unknown) return "unknown";
  return state == AuthenticationState::passed ? "passed" : "failed";
}

AuthenticationState get_verified_state(const AuthenticationFields& fields,
                                       std::span<const AuthenticationReport> server_reports) {
  if (server_reports.empty() && std::ranges::any_of(fields.reports, reports_failure))
    return AuthenticationState::failed;
  return get_state(merge_results(server_reports), fields.has_received_spf_failure);
}

AuthenticationState get_reported_state(const AuthenticationFields& fields) {
  if (fields.reports.empty()) return get_verified_state(fields, {});
  // Any field below the topmost may be the sender's, so it does not excuse a failure there.
  if (reports_failure(fields.reports.front())) return AuthenticationState::failed;
  const std::string top_domain = extract_domain(fields.reports.front().authserv_id);
  const auto first_foreign = std::ranges::find_if(fields.reports, [&](const auto& report) {
    return extract_domain(report.authserv_id) != top_domain;
  });
  const AuthenticationState state =
      get_verified_state(fields, {fields.reports.begin(), first_foreign});
  // The topmost field may be the sender's, so it cannot overrule a failure of DMARC further down.
  const bool has_foreign_failure =
      std::ranges::any_of(first_foreign, fields.reports.end(), [&](const auto& report) {
        return reports_failure(report) &&
               (report.results.has_policy_failure || state != AuthenticationState::passed);
      });
  return has_foreign_failure ? AuthenticationState::failed : state;
}

}  // namespace chaff::mail
