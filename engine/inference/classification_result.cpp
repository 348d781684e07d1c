#include "engine/inference/classification_result.hpp"
#include "base/common/join.hpp"

#include <algorithm>
#include <array>
#include <format>

namespace chaff::inference {
namespace {

constexpr std::size_t kMaxReasonBytes = 300;

// Truncates a long `reason` in the middle, since it starts with a path and ends with the cause.
std::string sanitize_reason(std::string reason) {
  if (reason.size() > kMaxReasonBytes) {
    reason.replace(kMaxReasonBytes / 3, reason.size() - kMaxReasonBytes, "...");
  }
  for (char& c : reason) {
    if (c == '"') c = '\'';
    if (c < ' ' || c > '~' || c == '\\') c = '?';
  }
  return reason;
}

// The result is finite, even for a cutoff of 0 or 1.
double compute_override_score(Label label, classify::Cutoffs cutoffs) {
  constexpr double kMaxAbsoluteScore = 100;
  const double score = label == Label::spam ? classify::probability_to_score(cutoffs.spam) + 1
                                            : classify::probability_to_score(cutoffs.ham) - 1;
  return std::clamp(score, -kMaxAbsoluteScore, kMaxAbsoluteScore);
}

}  // namespace

std::string_view to_string(VerdictSource verdict_source) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"score", "taught", "correspondent", "reply", "impersonation",
                                       "shared", "allowed", "blocked", "outgoing"});
  return kNames[static_cast<std::size_t>(verdict_source)];
}

ClassificationResult make_classification_result(double score, std::optional<Label> verified_label,
                                                const Model& model, const Totals& totals,
                                                classify::Cutoffs cutoffs) {
  ClassificationResult result{
      .probability = classify::score_to_probability(score), .score = score, .text_score = score};
  if (const std::string missing_training = classify::describe_missing_training(model, totals);
      !missing_training.empty()) {
    result.reason = "needs " + missing_training + " to learn from";
    return result;
  }
  result.verdict = classify::probability_to_verdict(result.probability, cutoffs);
  if (verified_label && result.verdict != classify::label_to_verdict(*verified_label)) {
    result.score = compute_override_score(*verified_label, cutoffs);
    result.probability = classify::score_to_probability(result.score);
    result.verdict = classify::label_to_verdict(*verified_label);
    result.verdict_source = VerdictSource::verified_record;
  }
  return result;
}

ClassificationResult make_error_result(std::string_view reason) {
  return {.reason = std::string(reason)};
}

ClassificationResult classify_or_unsure(
    const std::function<ClassificationResult()>& classify_callback) {
  try {
    return classify_callback();
  } catch (const std::bad_alloc&) {
    return make_error_result("out of memory");
  } catch (const std::exception& error) {
    return make_error_result(error.what());
  }
}

std::string format_verdict_field(const ClassificationResult& result) {
  std::string value = std::format("{}; probability={:.4f}; score={:.2f}", to_string(result.verdict),
                                  result.probability, result.score);
  if (result.verdict_source != VerdictSource::score)
    value += std::format("; basis={}", to_string(result.verdict_source));
  if (const auto limit_names = result.limits.get_names(); !limit_names.empty()) {
    value += std::format("; limit={}", join_strings(limit_names, ","));
  }
  if (!result.reason.empty())
    value += std::format("; reason=\"{}\"", sanitize_reason(result.reason));
  return value;
}

}  // namespace chaff::inference
