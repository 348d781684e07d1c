#include "engine/inference/verdict_fields.hpp"

#include <format>

#include "base/common/ascii.hpp"

namespace chaff::inference {
namespace {

using classify::Verdict;

constexpr double kMaxStars = 50;

// SpamAssassin removes all of these fields from incoming mail, so filter rules trust them all.
bool is_chaff_or_x_spam_field(std::string_view name) {
  return is_chaff_field(name) || ascii::iequals(name, "X-Spam") ||
         ascii::istarts_with(name, "X-Spam-");
}

}  // namespace

double compute_spamd_score(const ClassificationResult& result) {
  return result.verdict == Verdict::spam ? std::max(result.score, kSpamdThreshold)
                                         : std::min(result.score, kSpamdThreshold - 0.1);
}

std::string_view get_rule_symbol(Verdict verdict) {
  if (verdict == Verdict::unsure) return "CHAFF_UNSURE";
  return verdict == Verdict::spam ? "CHAFF_SPAM" : "CHAFF_HAM";
}

bool is_chaff_field(std::string_view name) { return ascii::iequals(name, kVerdictField); }

mail::HeaderEdit make_header_edit(const ClassificationResult& result, VerdictFieldSet field_set) {
  mail::HeaderEdit edit{
      {}, field_set == VerdictFieldSet::chaff_only ? is_chaff_field : is_chaff_or_x_spam_field};
  if (result.verdict_source == VerdictSource::outgoing) return edit;
  edit.fields.emplace_back(kVerdictField, format_verdict_field(result));
  if (field_set == VerdictFieldSet::chaff_only) return edit;
  const bool is_spam = result.verdict == Verdict::spam;
  const double score = compute_spamd_score(result);
  // Some filter rules test only for the presence of these two fields.
  if (is_spam) edit.fields.emplace_back("X-Spam-Flag", "YES");
  if (is_spam && field_set == VerdictFieldSet::with_all) edit.fields.emplace_back("X-Spam", "Yes");
  // Other rules count the stars, so mail that a sender rule accepted as ham must have none.
  const double star_count = result.verdict == Verdict::ham ? 0 : std::clamp(score, 0.0, kMaxStars);
  edit.fields.emplace_back("X-Spam-Level", std::string(static_cast<std::size_t>(star_count), '*'));
  edit.fields.emplace_back(
      "X-Spam-Status",
      std::format("{}, score={:.1f} required={:.1f} tests={}", is_spam ? "Yes" : "No", score,
                  kSpamdThreshold, get_rule_symbol(result.verdict)));
  return edit;
}

}  // namespace chaff::inference
