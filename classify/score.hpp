#pragma once

// The scorer for both models. Both sum log-likelihood ratios per group; the standard model then
// scales each group's sum. docs/models.md gives the formulas and the rationale.

#include <cstdint>
#include <span>
#include <vector>

#include "base/types/counts.hpp"
#include "classify/hyperparameters.hpp"

namespace chaff::classify {

/// The inputs for scoring one message.
struct ScoringInput {
  const Model& model;
  const Totals& totals;
  const Features& features;
  std::span<const Counts> counts;  // Parallel to `features.ids`.
  const Hyperparameters& hyperparameters = kFittedHyperparameters;
};

struct GroupScore {
  Group group{};
  double log_likelihood_ratio = 0;  // Summed over the group's features.
  double contribution = 0;          // The group's term in the message's score.
};

struct Score {
  double prior = 0;
  std::vector<GroupScore> groups;  // One for each run of features.

  /// Returns the log-odds of spam.
  [[nodiscard]] double get_total() const;
};

Score compute_score(const ScoringInput& input);

/// Returns the standard model's correction for class imbalance, which is never positive. A store
/// with more spam than ham has a larger spam vocabulary, and is biased towards spam on any new kind
/// of mail.
double compute_standard_prior(PerClass<std::int64_t> message_counts,
                              const Hyperparameters& hyperparameters);

/// Returns the standard model's score for a message from an address that many people share. Its
/// header and its template are those of ham whoever wrote the text, so they add nothing to ham.
double compute_shared_sender_score(const ScoringInput& input);

struct WeightingResult {
  Weights weights;
  /// Whether the model estimates that the label is more likely wrong than right.
  bool is_contradicted = false;
  /// The message's score without the prior. The textbook model treats every label as certain.
  double score = 0;
};

/// Computes how much a message adds to its features' counts. `input` must exclude the message
/// itself; the larger the prediction error, the larger the weights. If `confidence` is
/// `unverified`, the weights are scaled by the estimated probability that `label` is correct, since
/// a wrong label would otherwise get the largest weight.
WeightingResult compute_sample_weights(const ScoringInput& input, Label label,
                                       LabelConfidence confidence);

/// Converts log-odds to a probability.
double score_to_probability(double score);
double probability_to_score(double probability);

}  // namespace chaff::classify
