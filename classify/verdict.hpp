#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/types/counts.hpp"

namespace chaff::classify {

/// The values are bogofilter's exit statuses, and those of `classify --exit-code`.
enum class Verdict : std::uint8_t { spam = 0, ham = 1, unsure = 2 };

std::string_view to_string(Verdict verdict);

constexpr Verdict label_to_verdict(Label label) {
  return label == Label::spam ? Verdict::spam : Verdict::ham;
}

/// Thresholds on the spam probability: at or above `spam` the verdict is spam, and below `ham` it
/// is ham.
struct Cutoffs {
  double spam = 0.9933;  // A score of 5, the threshold that SpamAssassin clients expect.
  double ham = 0.1;
};

Verdict probability_to_verdict(double probability, Cutoffs cutoffs);

/// For error messages, such as "textbook with smoothing 3".
std::string describe_model(const Model& model);

/// The standard model returns `unsure` until it has learned this many messages of each class.
inline constexpr std::int64_t kMinMessagesPerClass = 10;

/// Describes the training that a store needs before its verdicts are reliable, such as "7 more
/// spam". Empty if it needs none.
std::string describe_missing_training(const Model& model, const Totals& totals);

inline bool is_trained(const Model& model, const Totals& totals) {
  return describe_missing_training(model, totals).empty();
}

}  // namespace chaff::classify
