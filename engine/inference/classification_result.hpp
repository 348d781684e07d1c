#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "classify/score.hpp"
#include "classify/verdict.hpp"
#include "mail/message/limits.hpp"

namespace chaff::inference {

inline constexpr std::string_view kVerdictField = "X-Chaff";

/// The rule that decided a verdict.
enum class VerdictSource : std::uint8_t {
  score,
  /// A verified record of this message or of a near-duplicate overrode the score.
  verified_record,
  /// This and the following sources depend on the sender, and leave the text score unchanged.
  correspondent,
  /// The message is a reply to one that the user sent.
  reply,
  /// The message poses as a correspondent or as the user.
  impersonation,
  /// Many people send through the address, so its header is no evidence of ham.
  shared_sender,
  allowed,
  blocked,
  /// A local user sent the message, so it was not classified.
  outgoing,
};

std::string_view to_string(VerdictSource verdict_source);

struct ClassificationResult {
  classify::Verdict verdict = classify::Verdict::unsure;
  double probability = 0.5;
  double score = 0;
  mail::ExceededLimits limits;
  /// Why the verdict is `unsure` regardless of the score; empty if the score decided it.
  std::string reason;
  VerdictSource verdict_source = VerdictSource::score;
  /// The score from the feature counts alone.
  double text_score = 0;
};

/// Builds the result for a message with `score`, from a store with `totals`. If `verified_label`
/// contradicts the verdict, the score is moved just past that label's cutoff.
ClassificationResult make_classification_result(double score, std::optional<Label> verified_label,
                                                const Model& model, const Totals& totals,
                                                classify::Cutoffs cutoffs);

/// Builds the `unsure` result for a message that could not be classified.
ClassificationResult make_error_result(std::string_view reason);

/// Calls `classify_callback`. If it throws, returns `unsure` with the error as the reason.
ClassificationResult classify_or_unsure(
    const std::function<ClassificationResult()>& classify_callback);

/// Formats `result` as one line of printable ASCII, such as "spam; probability=0.9993; score=7.26".
std::string format_verdict_field(const ClassificationResult& result);

}  // namespace chaff::inference
