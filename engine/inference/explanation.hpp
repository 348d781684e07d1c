#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/inference/classification_result.hpp"
#include "engine/inference/sender_standing.hpp"
#include "tokenizer/feature_collector.hpp"

namespace chaff::inference {

struct FeatureContribution {
  tokenizer::FeatureName name;
  std::string group_name;
  int occurrence_count = 1;
  /// In weighted messages; for the textbook model, in occurrences.
  PerClass<double> counts;
  PerClass<double> likelihoods;
  double contribution = 0;

  [[nodiscard]] bool is_known() const { return counts != PerClass<double>{}; }
};

struct GroupContribution {
  std::string name;
  std::size_t feature_count = 0;
  PerClass<double> totals;
  double contribution = 0;
};

/// The terms of Bayes' rule. For a long text they may underflow a `double`.
struct BayesTerms {
  PerClass<double> prior;
  PerClass<double> likelihood{1, 1};
  PerClass<double> joint;
  double evidence = 0;
  PerClass<double> posterior;
};

/// The groups' contributions sum to the score, and the features' contributions sum to their
/// group's. The prior and the adjustment for a verified record are groups without features.
struct Explanation {
  ClassificationResult result;
  std::vector<GroupContribution> groups;
  std::vector<FeatureContribution> features;  // By descending absolute contribution.
  std::optional<BayesTerms> bayes_terms;      // For the textbook model.
  SenderAssessment sender;
};

Explanation build_explanation(const classify::ScoringInput& input,
                              std::span<const tokenizer::FeatureName> feature_names,
                              const ClassificationResult& result);

}  // namespace chaff::inference
