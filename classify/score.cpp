#include "classify/score.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "classify/likelihood.hpp"

namespace chaff::classify {
namespace {

struct LogRatioSums {
  double sum = 0;
  double max_subarray_sum = 0;  // The maximum sum over contiguous features.
};

// Multiplies the ratios, and takes a logarithm only when the product approaches overflow or
// underflow.
LogRatioSums sum_log_ratios(const Likelihoods& likelihoods, std::span<const Counts> counts) {
  double sum = 0;
  double product = 1;
  double subarray_product = 1;
  double max_subarray_product = 1;
  for (const Counts feature_counts : counts) {
    const double ratio = likelihoods.compute_ratio(feature_counts);
    product *= ratio;
    subarray_product = std::max(subarray_product * ratio, 1.0);
    max_subarray_product = std::max(max_subarray_product, subarray_product);
    if (std::max(product, subarray_product) > kMaxLikelihoodRatio ||
        product < 1 / kMaxLikelihoodRatio) {
      subarray_product = std::min(subarray_product, kMaxLikelihoodRatio);
      sum += std::log(product);
      product = 1;
    }
  }
  return {sum + std::log(product), std::log(max_subarray_product)};
}

LogRatioSums sum_log_ratios(const ScoringInput& input, Group group,
                            std::span<const Counts> counts) {
  return sum_log_ratios(Likelihoods(input.model, input.hyperparameters, input.totals, group),
                        counts);
}

template <typename Visitor>
void for_each_group(const ScoringInput& input, Visitor visit) {
  std::size_t start = 0;
  for (const Features::GroupRun run : input.features.runs) {
    if (run.group != Group::tally)
      visit(run, sum_log_ratios(input, run.group, input.counts.subspan(start, run.size)));
    start += run.size;
  }
}

// Scores one message with the standard model.
class StandardScorer {
 public:
  explicit StandardScorer(const ScoringInput& input)
      : hyperparameters_(input.hyperparameters), has_unread_text_(input.features.has_unread_text) {
    for_each_group(input, [this](Features::GroupRun run, LogRatioSums group_sums) {
      get_group_state(run.group) = {group_sums, static_cast<double>(run.size)};
    });
    GroupState& body = get_group_state(Group::body);
    const GroupState& markup = get_group_state(Group::markup);
    markup_weight_ =
        std::min(1.0, hyperparameters_.effective_markup_features / std::max(markup.size, 1.0));
    body.group_sums.sum += markup_weight_ * markup.group_sums.sum;
    body.size += markup_weight_ * markup.size;
    for (const Group group : {Group::body, Group::metadata, Group::hidden}) {
      GroupState& state = get_group_state(group);
      if (state.size == 0) continue;
      const double relative_size =
          (state.size + hyperparameters_.group_size_offset) / hyperparameters_.reference_group_size;
      state.points = state.group_sums.sum / std::sqrt(hyperparameters_.reference_group_size) /
                     std::pow(relative_size, hyperparameters_.group_size_exponent);
    }
    scale_ = compute_log_odds_per_point(input.totals.message_counts) * compute_joint_scale();
  }

  // Returns the sum for `group` before scaling and, for markup, before `markup_weight_` is applied.
  [[nodiscard]] double get_log_likelihood_ratio(Group group) const {
    const double markup_sum =
        group == Group::body ? markup_weight_ * get_log_likelihood_ratio(Group::markup) : 0;
    return get_group_state(group).group_sums.sum - markup_sum;
  }

  [[nodiscard]] double compute_contribution(Group group) const {
    if (group == Group::metadata) return scale_ * compute_metadata_points();
    if (group == Group::hidden) return scale_ * compute_hidden_points();
    if (group == Group::overflow)
      return scale_ * (compute_body_points() -
                       compute_attenuated_body_points(
                           get_group_state(Group::body).group_sums.max_subarray_sum));
    const double sum = get_group_state(Group::body).group_sums.sum;
    const double group_sum =
        (group == Group::markup ? markup_weight_ : 1) * get_log_likelihood_ratio(group);
    return sum == 0 ? 0
                    : scale_ *
                          compute_attenuated_body_points(
                              get_group_state(Group::body).group_sums.max_subarray_sum) *
                          group_sum / sum;
  }

  // Returns the score without the prior.
  [[nodiscard]] double compute_margin() const {
    return scale_ * (compute_body_points() + compute_metadata_points() + compute_hidden_points());
  }

  // The stranger's text is one short passage of the body. Once that passage is half as strong as
  // one that would discount padding, the template around it is ignored.
  [[nodiscard]] double compute_shared_sender_margin() const {
    const double passage_sum = get_group_state(Group::body).group_sums.max_subarray_sum;
    const double passage_points = (passage_sum - hyperparameters_.spam_subarray_threshold / 2) /
                                  std::sqrt(hyperparameters_.reference_group_size);
    return scale_ *
           (std::max(compute_body_points(), passage_points > 0 ? passage_points : -HUGE_VAL) +
            std::max(compute_metadata_points(), 0.0) + compute_hidden_points());
  }

  // Returns the prediction error for `label`, from 0 to 1, based mainly on `group`.
  [[nodiscard]] double compute_error(Group group, Label label) const {
    const Group other_group = group == Group::body ? Group::metadata : Group::body;
    const double points = get_group_state(group).points +
                          hyperparameters_.other_group_weight * get_group_state(other_group).points;
    return score_to_probability((label == Label::spam ? -points : points) /
                                hyperparameters_.weight_temperature);
  }

 private:
  struct GroupState {
    LogRatioSums group_sums;
    double size = 0;
    double points = 0;
  };

  GroupState& get_group_state(Group group) {
    return group_states_.at(static_cast<std::size_t>(group));
  }
  [[nodiscard]] const GroupState& get_group_state(Group group) const {
    return group_states_.at(static_cast<std::size_t>(group));
  }

  // Unread text may contain a spam payload, so in that case the body cannot make the total negative
  // (ham). It can still offset the other groups' spam points, as when ham has a large table
  // attached.
  [[nodiscard]] double compute_body_points() const {
    const GroupState& overflow = get_group_state(Group::overflow);
    const double points = compute_attenuated_body_points(
        std::max(get_group_state(Group::body).group_sums.max_subarray_sum,
                 hyperparameters_.overflow_weight * overflow.group_sums.max_subarray_sum));
    if (!has_unread_text_) return points;
    return std::max(points, std::min(0.0, -compute_metadata_points() - compute_hidden_points()));
  }

  // The body's ham contribution decreases as `max_subarray_sum` increases, and faster if the
  // metadata also indicates spam.
  [[nodiscard]] double compute_attenuated_body_points(double max_subarray_sum) const {
    const double points = get_group_state(Group::body).points;
    if (points >= 0) return points;
    const double metadata_spam_ratio =
        std::max(compute_metadata_points(), 0.0) / hyperparameters_.metadata_spam_threshold;
    const double spam_strength =
        max_subarray_sum * (1 + metadata_spam_ratio) / hyperparameters_.spam_subarray_threshold;
    const double ham_weight =
        1 / (1 + spam_strength * spam_strength * spam_strength * spam_strength);
    return hyperparameters_.max_ham_contribution *
               std::tanh(ham_weight * points / hyperparameters_.max_ham_contribution) +
           (1 - ham_weight) * std::min(metadata_spam_ratio, 1.0) *
               hyperparameters_.spam_subarray_points * std::tanh(-points);
  }

  [[nodiscard]] double compute_metadata_points() const {
    return hyperparameters_.metadata_knee *
           std::asinh(get_group_state(Group::metadata).points / hyperparameters_.metadata_knee);
  }

  [[nodiscard]] double compute_hidden_points() const {
    return hyperparameters_.hidden_weight * std::max(get_group_state(Group::hidden).points, 0.0);
  }

  // Gives a larger scale to a body without metadata, as in a table row.
  [[nodiscard]] double compute_joint_scale() const {
    double group_presence = 0;
    for (const Group group : {Group::body, Group::metadata})
      group_presence += get_group_state(group).size /
                        (get_group_state(group).size + hyperparameters_.group_size_offset);
    return std::sqrt(2 / (1 + group_presence));
  }

  [[nodiscard]] double compute_log_odds_per_point(PerClass<std::int64_t> message_counts) const {
    const auto minority_count =
        static_cast<double>(std::min(message_counts.spam, message_counts.ham));
    return hyperparameters_.log_odds_per_point *
           std::pow(minority_count, 1 - hyperparameters_.store_size_exponent) /
           (minority_count + hyperparameters_.half_confidence_messages);
  }

  const Hyperparameters& hyperparameters_;
  bool has_unread_text_;
  std::array<GroupState, 5>
      group_states_{};  // Indexed by `Group`. The body includes weighted markup.
  double markup_weight_ = 1;
  double scale_ = 0;
};

double compute_textbook_prior(PerClass<std::int64_t> message_counts) {
  if (message_counts.spam == message_counts.ham) return 0;
  const double ratio = message_counts.ham == 0 ? kMaxLikelihoodRatio
                                               : static_cast<double>(message_counts.spam) /
                                                     static_cast<double>(message_counts.ham);
  return std::log(std::max(ratio, 1 / kMaxLikelihoodRatio));
}

}  // namespace

double Score::get_total() const {
  double sum = prior;
  for (const GroupScore& group : groups) sum += group.contribution;
  return sum;
}

Score compute_score(const ScoringInput& input) {
  Score result;
  result.groups.reserve(input.features.runs.size());
  if (input.model.kind == ModelKind::textbook) {
    result.prior = compute_textbook_prior(input.totals.message_counts);
    for_each_group(input, [&](Features::GroupRun run, LogRatioSums group_sums) {
      result.groups.push_back({run.group, group_sums.sum, group_sums.sum});
    });
    return result;
  }
  result.prior = compute_standard_prior(input.totals.message_counts, input.hyperparameters);
  const StandardScorer scorer(input);
  for (const auto [group, size] : input.features.runs)
    result.groups.push_back(group == Group::tally
                                ? GroupScore{group}
                                : GroupScore{group, scorer.get_log_likelihood_ratio(group),
                                             scorer.compute_contribution(group)});
  return result;
}

double compute_shared_sender_score(const ScoringInput& input) {
  return compute_standard_prior(input.totals.message_counts, input.hyperparameters) +
         StandardScorer(input).compute_shared_sender_margin();
}

// A store with more ham than spam is biased towards ham. That causes no false positives, so it is
// not corrected.
double compute_standard_prior(PerClass<std::int64_t> message_counts,
                              const Hyperparameters& hyperparameters) {
  if (message_counts.ham == 0 || message_counts.spam <= message_counts.ham) return 0;
  return -hyperparameters.class_imbalance_penalty *
         std::log(static_cast<double>(message_counts.spam) /
                  static_cast<double>(message_counts.ham));
}

WeightingResult compute_sample_weights(const ScoringInput& input, Label label,
                                       LabelConfidence confidence) {
  if (input.model.kind == ModelKind::textbook)
    return {{1, 1}, false, label == Label::spam ? HUGE_VAL : -HUGE_VAL};
  const StandardScorer scorer(input);
  const double label_margin =
      label == Label::spam ? scorer.compute_margin() : -scorer.compute_margin();
  double label_probability =
      score_to_probability(label_margin + input.hyperparameters.mislabel_margin);
  const bool is_contradicted = label_probability < 0.5;
  if (confidence == LabelConfidence::verified)
    label_probability =
        label == Label::ham
            ? 1
            : std::max(label_probability, input.hyperparameters.min_verified_spam_weight);
  const auto compute_weight = [&](Group group) {
    const double weight = label_probability * scorer.compute_error(group, label);
    return static_cast<std::uint32_t>(std::lround(weight * kCountsPerMessage));
  };
  return {{compute_weight(Group::metadata), compute_weight(Group::body)},
          is_contradicted,
          scorer.compute_margin()};
}

double score_to_probability(double score) { return 1 / (1 + std::exp(-score)); }

double probability_to_score(double probability) {
  return std::log(probability) - std::log1p(-probability);
}

}  // namespace chaff::classify
