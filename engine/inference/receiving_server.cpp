#include "engine/inference/receiving_server.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tokenizer/tally_features.hpp"

namespace chaff::inference {
namespace {

namespace tally = tokenizer::tally;
using mail::AuthenticationReport;
using mail::AuthenticationState;

constexpr std::uint32_t kMinReceivedMessages = 10;
constexpr double kMinRegularFieldShare = 0.9;
// Some fields are written only for some mail, such as OpenDKIM's for signed mail.
constexpr double kMinOptionalFieldShare = 0.25;
// A server that writes no field still receives some from lists, forwarders and forgers.
constexpr double kMaxForeignFieldShare = 0.5;

// How much of the mail from a message's receiver has each of the message's fields.
class FieldShares {
 public:
  FieldShares(const mail::SenderHeader& header, const SenderHistory& history) {
    std::vector<FeatureId> ids{tally::get_receiver_id(header.receiver),
                               tally::get_any_report_id(header.receiver)};
    const std::size_t report_count =
        std::min(header.authentication.reports.size(), tokenizer::kMaxTalliedReports);
    for (std::size_t index = 0; index < report_count; ++index)
      ids.push_back(tally::get_report_id(header, index));
    const std::vector<Counts> counts = history.read_tallies(ids);
    received_ = counts[0];
    with_any_report_ = counts[1];
    with_report_.assign(counts.begin() + 2, counts.end());
  }

  [[nodiscard]] bool has_enough_mail() const {
    return received_.ham > 0 && received_.spam + received_.ham >= kMinReceivedMessages;
  }
  [[nodiscard]] bool writes_no_fields() const {
    return has_enough_mail() && with_any_report_.ham < kMaxForeignFieldShare * received_.ham;
  }

  // Spam can be sent in any amount, so the share must hold among ham too.
  [[nodiscard]] bool has_share(std::size_t index, double min_share) const {
    if (!has_enough_mail() || index >= with_report_.size()) return false;
    const auto [spam_count, ham_count] = with_report_[index];
    return spam_count + ham_count >= min_share * (received_.spam + received_.ham) &&
           ham_count >= min_share * received_.ham;
  }

  [[nodiscard]] std::size_t count_leading_fields(double min_share) const {
    std::size_t count = 0;
    while (has_share(count, min_share)) ++count;
    return count;
  }

 private:
  Counts received_;
  Counts with_any_report_;
  std::vector<Counts> with_report_;  // By the index of the message's field.
};

AuthenticationState get_configured_state(const mail::AuthenticationFields& fields,
                                         std::span<const std::string> authserv_ids,
                                         const FieldShares& shares) {
  std::vector<AuthenticationReport> server_reports;
  bool is_form_known = false;
  for (std::size_t index = 0; index < fields.reports.size(); ++index) {
    const AuthenticationReport& report = fields.reports[index];
    const auto matches_report = [&report](const std::string& id) {
      return report.authserv_id == id || report.authserv_id.ends_with('.' + id);
    };
    if (std::ranges::none_of(authserv_ids, matches_report)) continue;
    // Some servers do not delete a sender's field that bears their id.
    if (is_form_known && !shares.has_share(index, kMinOptionalFieldShare)) break;
    if (server_reports.empty()) is_form_known = shares.has_share(index, kMinRegularFieldShare);
    server_reports.push_back(report);
  }
  return mail::get_verified_state(fields, server_reports);
}

}  // namespace

Authentication check_authentication(const mail::SenderHeader& header,
                                    std::span<const std::string> authserv_ids,
                                    const SenderHistory& history) {
  const mail::AuthenticationFields& fields = header.authentication;
  if (fields.reports.empty()) return {header.reported_state};
  const FieldShares shares(header, history);
  if (!authserv_ids.empty()) return {get_configured_state(fields, authserv_ids, shares)};

  if (shares.has_share(0, kMinRegularFieldShare)) {
    const auto get_state = [&](double min_share) {
      return mail::get_verified_state(
          fields, std::span(fields.reports).first(shares.count_leading_fields(min_share)));
    };
    const AuthenticationState state = get_state(kMinRegularFieldShare);
    // Where an optional field is absent a sender's can take its index, so it only excuses a
    // failure.
    const bool is_excused =
        state == AuthenticationState::failed && get_state(kMinOptionalFieldShare) != state;
    return {is_excused ? AuthenticationState::unknown : state};
  }
  if (shares.writes_no_fields()) return {mail::get_verified_state(fields, {})};
  if (header.reported_state == AuthenticationState::passed) return {.has_unverified_pass = true};
  return {header.reported_state};
}

}  // namespace chaff::inference
