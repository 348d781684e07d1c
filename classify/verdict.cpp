#include "classify/verdict.hpp"

#include <format>

namespace chaff::classify {

std::string_view to_string(Verdict verdict) {
  if (verdict == Verdict::unsure) return "unsure";
  return verdict == Verdict::spam ? "spam" : "ham";
}

Verdict probability_to_verdict(double probability, Cutoffs cutoffs) {
  if (probability >= cutoffs.spam) return Verdict::spam;
  return probability < cutoffs.ham ? Verdict::ham : Verdict::unsure;
}

std::string describe_model(const Model& model) {
  if (model.kind == ModelKind::standard) return "standard";
  return model.smoothing ? std::format("textbook with smoothing {}", *model.smoothing) : "textbook";
}

std::string describe_missing_training(const Model& model, const Totals& totals) {
  const std::int64_t min_messages = model.kind == ModelKind::textbook ? 1 : kMinMessagesPerClass;
  std::string description;
  for (const Label label : {Label::spam, Label::ham}) {
    if (totals.message_counts[label] >= min_messages) continue;
    if (!description.empty()) description += " and ";
    description += std::to_string(min_messages - totals.message_counts[label]) + " more ";
    description += chaff::to_string(label);
  }
  return description;
}

}  // namespace chaff::classify
