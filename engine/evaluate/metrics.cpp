#include "engine/evaluate/metrics.hpp"

#include <algorithm>
#include <cmath>

namespace chaff::evaluate {
namespace {

constexpr std::size_t kMaxWorstErrors = 5;
constexpr double kNormalQuantile = 1.959964;
// Recommended cutoffs classify at most these fractions of ham as spam, and of spam as ham.
constexpr double kMaxFalsePositiveRate = 0.0005;
constexpr double kMaxSpamAsHamRate = 0.005;

double get_size_as_double(const std::vector<double>& scores) {
  return static_cast<double>(scores.size());
}

double count_scores_up_to(const std::vector<double>& scores, double max_score) {
  return static_cast<double>(std::ranges::upper_bound(scores, max_score) - scores.begin());
}

// Returns `fraction` of the size of `scores`, rounded down and clamped to a valid index.
std::size_t get_quantile_index(const std::vector<double>& scores, double fraction) {
  return std::min(static_cast<std::size_t>(get_size_as_double(scores) * fraction + 1e-9),
                  scores.size() - 1);
}

double find_ham_score_threshold(const Scores& scores, double max_false_positive_rate) {
  return scores
      .ham[scores.ham.size() - 1 - get_quantile_index(scores.ham, max_false_positive_rate)];
}

struct RankStatistics {
  double mean = 0;
  double variance_of_mean = 0;
};

// DeLong's structural components: for each of `scores`, the fraction of `other_scores` below it.
RankStatistics compute_rank_statistics(const std::vector<double>& scores,
                                       const std::vector<double>& other_scores) {
  double sum = 0;
  double sum_of_squares = 0;
  for (const double score : scores) {
    const auto ties = std::ranges::equal_range(other_scores, score);
    const auto below_count = static_cast<double>(ties.begin() - other_scores.begin());
    const double fraction =
        (below_count + static_cast<double>(ties.size()) / 2) / get_size_as_double(other_scores);
    sum += fraction;
    sum_of_squares += fraction * fraction;
  }
  const double mean = sum / get_size_as_double(scores);
  const double variance =
      std::max(0.0, sum_of_squares - sum * mean) / std::max(1.0, get_size_as_double(scores) - 1);
  return {mean, variance / get_size_as_double(scores)};
}

std::optional<classify::Cutoffs> recommend_cutoffs(const Scores& scores) {
  if (scores.ham.size() < kMinHamForRecommendation) return std::nullopt;
  const double min_spam_cutoff =
      classify::score_to_probability(find_ham_score_threshold(scores, kMaxFalsePositiveRate));
  const double max_ham_cutoff = classify::score_to_probability(
      scores.spam[get_quantile_index(scores.spam, kMaxSpamAsHamRate)]);
  // Rounded outwards to four decimals, for use on the command line. Unfamiliar kinds of mail score
  // near a probability of 0.5, however well the evaluated mail separates, so the spam cutoff has a
  // lower bound.
  constexpr double kRoundingScale = 10'000;
  constexpr double kMinRecommendedSpamCutoff = 0.97;
  const bool has_enough_spam = get_size_as_double(scores.spam) * kMaxSpamAsHamRate >= 3;
  return classify::Cutoffs{
      std::clamp(std::floor(min_spam_cutoff * kRoundingScale + 1) / kRoundingScale,
                 kMinRecommendedSpamCutoff, 1.0),
      has_enough_spam ? std::min(std::floor(max_ham_cutoff * kRoundingScale) / kRoundingScale, 0.5)
                      : classify::Cutoffs{}.ham};
}

}  // namespace

Scores collect_sorted_scores(std::span<const EvaluationResult> results) {
  Scores scores;
  for (const EvaluationResult& result : results)
    scores[result.example->label].push_back(result.score);
  std::ranges::sort(scores.spam);
  std::ranges::sort(scores.ham);
  return scores;
}

// Uses DeLong's variance on the logit scale, so that the interval stays above zero.
Estimate compute_area_above_roc(const Scores& scores) {
  const RankStatistics ham_ranks = compute_rank_statistics(scores.ham, scores.spam);
  const double area = ham_ranks.mean;
  if (area <= 0 || area >= 1) {
    // The variance is zero if all pairs or none are ordered correctly, so use the rule of three.
    const double interval_width = std::min(
        1.0, 3 / std::min(get_size_as_double(scores.spam), get_size_as_double(scores.ham)));
    return {area, std::max(0.0, area - interval_width), std::min(1.0, area + interval_width)};
  }
  const double variance = ham_ranks.variance_of_mean +
                          compute_rank_statistics(scores.spam, scores.ham).variance_of_mean;
  const double margin = kNormalQuantile * std::sqrt(variance) / (area * (1 - area));
  const double logit = classify::probability_to_score(area);
  return {area, classify::score_to_probability(logit - margin),
          classify::score_to_probability(logit + margin)};
}

double compute_false_negative_rate(const Scores& scores, double max_false_positive_rate) {
  return count_scores_up_to(scores.spam,
                            find_ham_score_threshold(scores, max_false_positive_rate)) /
         get_size_as_double(scores.spam);
}

double compute_matthews_correlation(const Scores& scores) {
  const double false_negatives = count_scores_up_to(scores.spam, 0);
  const double true_negatives = count_scores_up_to(scores.ham, 0);
  const double true_positives = get_size_as_double(scores.spam) - false_negatives;
  const double false_positives = get_size_as_double(scores.ham) - true_negatives;
  const double squared_denominator =
      (true_positives + false_positives) * (true_positives + false_negatives) *
      (true_negatives + false_positives) * (true_negatives + false_negatives);
  return squared_denominator == 0
             ? 0
             : (true_positives * true_negatives - false_positives * false_negatives) /
                   std::sqrt(squared_denominator);
}

Metrics compute_metrics(std::span<const EvaluationResult> results, classify::Cutoffs cutoffs) {
  Metrics metrics{collect_sorted_scores(results)};
  const Scores& scores = metrics.scores;
  if (scores.spam.empty() || scores.ham.empty()) {
    throw Error(ErrorKind::invalid_data, std::string("there is no ") +
                                             (scores.spam.empty() ? "spam" : "ham") +
                                             " to classify; accuracy metrics require both classes");
  }
  metrics.area_above_roc = compute_area_above_roc(scores);
  metrics.false_negative_rate_at_0_1_percent = compute_false_negative_rate(scores, 0.001);
  metrics.false_negative_rate_at_1_percent = compute_false_negative_rate(scores, 0.01);
  metrics.matthews_correlation = compute_matthews_correlation(scores);
  metrics.cutoffs = cutoffs;
  metrics.recommended_cutoffs = recommend_cutoffs(scores);
  for (const EvaluationResult& result : results) {
    const Label label = result.example->label;
    VerdictCounts& counts = metrics.verdict_counts[label];
    if (result.verdict == classify::Verdict::spam) ++counts.spam_count;
    if (result.verdict == classify::Verdict::unsure) ++counts.unsure_count;
    if (result.verdict == classify::Verdict::ham) ++counts.ham_count;
    if (label == Label::spam ? result.score < 0 : result.score > 0)
      metrics.worst_errors[label].push_back(result);
  }
  for (std::vector<EvaluationResult>* worst_errors :
       {&metrics.worst_errors.spam, &metrics.worst_errors.ham}) {
    std::ranges::stable_sort(*worst_errors, std::greater{},
                             [](auto& error_result) { return std::abs(error_result.score); });
    worst_errors->resize(std::min(worst_errors->size(), kMaxWorstErrors));
  }
  return metrics;
}

}  // namespace chaff::evaluate
