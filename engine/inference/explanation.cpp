#include "engine/inference/explanation.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "classify/likelihood.hpp"

namespace chaff::inference {
namespace {

std::string get_group_name(Group group, const tokenizer::FeatureName& first_feature) {
  switch (group) {
    case Group::body: return "body";
    case Group::metadata: return "envelope";
    case Group::hidden: return "hidden";
    case Group::markup: return "markup";
    case Group::overflow: return "rest";
    case Group::tally: break;
  }
  return first_feature.kind;  // A category column.
}

template <typename Count>
PerClass<double> to_message_units(PerClass<Count> counts, const Model& model) {
  const double counts_per_unit =
      model.kind == ModelKind::textbook ? 1 : classify::kCountsPerMessage;
  return {static_cast<double>(counts.spam) / counts_per_unit,
          static_cast<double>(counts.ham) / counts_per_unit};
}

BayesTerms compute_bayes_terms(const Explanation& explanation, const Totals& totals) {
  BayesTerms terms;
  for (const Label label : {Label::spam, Label::ham}) {
    terms.prior[label] = static_cast<double>(totals.message_counts[label]) /
                         std::max(1.0, static_cast<double>(totals.get_total_messages()));
    for (const FeatureContribution& feature : explanation.features) {
      if (!feature.is_known()) continue;
      terms.likelihood[label] *= std::pow(feature.likelihoods[label], feature.occurrence_count);
    }
    terms.joint[label] = terms.prior[label] * terms.likelihood[label];
    terms.evidence += terms.joint[label];
  }
  const double score = explanation.result.score;
  terms.posterior = {classify::score_to_probability(score), classify::score_to_probability(-score)};
  return terms;
}

}  // namespace

Explanation build_explanation(const classify::ScoringInput& input,
                              std::span<const tokenizer::FeatureName> feature_names,
                              const ClassificationResult& result) {
  const classify::Score score = classify::compute_score(input);
  Explanation explanation{result};
  if (result.verdict_source == VerdictSource::verified_record)
    explanation.groups.push_back({"taught", 0, {}, result.score - score.get_total()});
  if (score.prior != 0) {
    const auto [spam_count, ham_count] = input.totals.message_counts;
    explanation.groups.push_back({"prior",
                                  0,
                                  {static_cast<double>(spam_count), static_cast<double>(ham_count)},
                                  score.prior});
  }
  std::unordered_map<FeatureId, std::size_t> index_by_id;
  std::size_t feature_index = 0;
  for (std::size_t run_index = 0; run_index < score.groups.size(); ++run_index) {
    const auto [group, log_likelihood_ratio, contribution] = score.groups[run_index];
    if (group == Group::tally) {
      feature_index += input.features.runs[run_index].size;
      continue;
    }
    const auto group_totals = input.totals.groups.find(get_distribution_group(group));
    GroupContribution& group_contribution = explanation.groups.emplace_back(
        GroupContribution{get_group_name(group, feature_names[feature_index]),
                          input.features.runs[run_index].size,
                          {},
                          contribution});
    if (group_totals != input.totals.groups.end()) {
      group_contribution.totals = to_message_units(group_totals->second.counts, input.model);
    }
    // The scorer scales a group's log-likelihood ratio as a whole, so each feature's ratio is
    // scaled by the same factor.
    const double scale = log_likelihood_ratio == contribution ? 1
                         : log_likelihood_ratio == 0          ? 0
                                                              : contribution / log_likelihood_ratio;
    const classify::Likelihoods likelihoods(input.model, input.hyperparameters, input.totals,
                                            group);
    for (const std::size_t end_index = feature_index + group_contribution.feature_count;
         feature_index < end_index; ++feature_index) {
      const Counts counts = input.counts[feature_index];
      const auto [index_entry, is_new] =
          index_by_id.try_emplace(input.features.ids[feature_index], explanation.features.size());
      if (is_new) {
        explanation.features.push_back({feature_names[feature_index],
                                        group_contribution.name,
                                        0,
                                        to_message_units(counts, input.model),
                                        {likelihoods.compute_likelihood(counts, Label::spam),
                                         likelihoods.compute_likelihood(counts, Label::ham)}});
      }
      FeatureContribution& feature = explanation.features[index_entry->second];
      ++feature.occurrence_count;
      feature.contribution += scale * std::log(likelihoods.compute_ratio(counts));
    }
  }
  std::ranges::stable_sort(
      explanation.features, std::greater{},
      [](const FeatureContribution& feature) { return std::abs(feature.contribution); });
  if (input.model.kind == ModelKind::textbook) {
    explanation.bayes_terms = compute_bayes_terms(explanation, input.totals);
  }
  return explanation;
}

}  // namespace chaff::inference
