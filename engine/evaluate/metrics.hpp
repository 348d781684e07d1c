#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "engine/evaluate/evaluation.hpp"

namespace chaff::evaluate {

/// The scores of each class, in ascending order. The metrics require at least one score per class.
using Scores = PerClass<std::vector<double>>;

Scores collect_sorted_scores(std::span<const EvaluationResult> results);

/// A value and its 95% confidence interval.
struct Estimate {
  double value = 0;
  double lower_bound = 0;
  double upper_bound = 0;
};

/// 1 - ROCA: the probability that a ham scores higher than a spam, with ties counting half.
Estimate compute_area_above_roc(const Scores& scores);

/// The false negative rate at the lowest cutoff whose false positive rate is at most
/// `max_false_positive_rate`.
double compute_false_negative_rate(const Scores& scores, double max_false_positive_rate);

/// Treats a message as spam if its probability is above 0.5, and otherwise as ham.
double compute_matthews_correlation(const Scores& scores);

/// With fewer ham, even zero false positives would not establish a rate below 0.05% (the rule of
/// three).
inline constexpr std::size_t kMinHamForRecommendation = 6000;

struct VerdictCounts {
  std::size_t spam_count = 0;
  std::size_t unsure_count = 0;
  std::size_t ham_count = 0;
};

struct Metrics {
  Scores scores;
  Estimate area_above_roc;
  double false_negative_rate_at_0_1_percent = 0;
  double false_negative_rate_at_1_percent = 0;
  double matthews_correlation = 0;
  classify::Cutoffs cutoffs;
  PerClass<VerdictCounts> verdict_counts;  // By true label, at `cutoffs`.
  /// Unset if there are fewer than `kMinHamForRecommendation` ham.
  std::optional<classify::Cutoffs> recommended_cutoffs;
  /// The messages whose scores have the wrong sign, in descending order of magnitude.
  PerClass<std::vector<EvaluationResult>> worst_errors;
};

/// Throws unless `results` has both classes.
Metrics compute_metrics(std::span<const EvaluationResult> results, classify::Cutoffs cutoffs);

}  // namespace chaff::evaluate
