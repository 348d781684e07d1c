// Fits the members of `classify::Hyperparameters` to labelled mail. Run it through
// benchmarks/fit-constants.
//
// It uses coordinate descent: it scales one parameter at a time by a fixed factor, and keeps a
// change that lowers the cost by at least `kMinCostReduction`. It uses only the first two thirds of
// each corpus, and runs the production trainer.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <format>
#include <map>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "apps/options/process.hpp"
#include "base/io/output.hpp"
#include "engine/evaluate/evaluation.hpp"

namespace chaff {
namespace {

using classify::Hyperparameters;
using evaluate::EvaluationResult;
using evaluate::Example;
using Examples = std::vector<Example>;

// The cost of a false positive relative to a false negative: the odds at the default spam cutoff.
constexpr double kFalsePositiveCost = classify::Cutoffs{}.spam / (1 - classify::Cutoffs{}.spam);

// A smaller reduction is treated as noise.
constexpr double kMinCostReduction = 0.03;
constexpr std::size_t kMaxTrainingMessages = 3000;
constexpr std::size_t kMaxTestMessages = 1000;
constexpr std::size_t kMaxPaddingFeatures = 300;

struct SearchParameter {
  const char* name;
  double Hyperparameters::* member;
  double step_factor = 1.25;
  double max_value = HUGE_VAL;
};

constexpr auto kSearchParameters = std::to_array<SearchParameter>({
    {"log_odds_per_point", &Hyperparameters::log_odds_per_point, 1.08},
    {"store_size_exponent", &Hyperparameters::store_size_exponent, 1.1},
    {"half_confidence_messages", &Hyperparameters::half_confidence_messages},
    {"class_imbalance_penalty", &Hyperparameters::class_imbalance_penalty},
    {"smoothing_alpha", &Hyperparameters::smoothing_alpha},
    {"group_size_exponent", &Hyperparameters::group_size_exponent, 1.08, 1},
    {"group_size_offset", &Hyperparameters::group_size_offset, 1.5},
    {"effective_markup_features", &Hyperparameters::effective_markup_features, 1.5},
    {"hidden_weight", &Hyperparameters::hidden_weight, 1.5},
    {"metadata_knee", &Hyperparameters::metadata_knee, 1.5},
    {"max_ham_contribution", &Hyperparameters::max_ham_contribution},
    {"spam_subarray_threshold", &Hyperparameters::spam_subarray_threshold},
    {"metadata_spam_threshold", &Hyperparameters::metadata_spam_threshold},
    {"overflow_weight", &Hyperparameters::overflow_weight},
    {"spam_subarray_points", &Hyperparameters::spam_subarray_points},
    {"other_group_weight", &Hyperparameters::other_group_weight, 1.5},
    {"weight_temperature", &Hyperparameters::weight_temperature, 1.1},
    {"mislabel_margin", &Hyperparameters::mislabel_margin},
    {"min_verified_spam_weight", &Hyperparameters::min_verified_spam_weight, 1.5, 1},
});

// The first `training_count` examples are the training set, and the remainder the test set.
struct DataSplit {
  Examples examples;
  std::size_t training_count = 0;
};

// Returns the fraction of each class that scores above `cutoff`. It uses a soft threshold and
// ignores matches with verified records, so that no single message changes the cost abruptly.
PerClass<double> compute_fractions_above(double cutoff, std::span<const EvaluationResult> results) {
  PerClass<double> above_counts;
  PerClass<double> total_counts{1e-9, 1e-9};
  for (const auto& [example, score, verdict, text_score] : results) {
    above_counts[example->label] +=
        classify::score_to_probability(text_score - classify::probability_to_score(cutoff));
    total_counts[example->label] += 1;
  }
  return {above_counts.spam / total_counts.spam, above_counts.ham / total_counts.ham};
}

double compute_error_cost(std::span<const EvaluationResult> results) {
  const auto [true_positive_rate, false_positive_rate] =
      compute_fractions_above(classify::Cutoffs{}.spam, results);
  return 1 - true_positive_rate + kFalsePositiveCost * false_positive_rate;
}

DataSplit make_split(const Examples& shuffled, PerClass<std::size_t> remaining_counts) {
  DataSplit split;
  const auto test_begin =
      shuffled.end() - static_cast<std::ptrdiff_t>(std::min(kMaxTestMessages, shuffled.size() / 3));
  for (const Example& example : std::span(shuffled.begin(), test_begin)) {
    if (remaining_counts[example.label] == 0 || split.examples.size() == kMaxTrainingMessages)
      continue;
    --remaining_counts[example.label];
    split.examples.push_back(example);
  }
  split.training_count = split.examples.size();
  split.examples.insert(split.examples.end(), test_begin, shuffled.end());
  return split;
}

// Flips 1/30 of the training labels, and relabels 1/10 of the training spam as ham.
DataSplit add_label_noise(DataSplit split) {
  for (std::size_t i = 0; i < split.training_count; ++i) {
    Label& label = split.examples[i].label;
    if (i % 30 == 1 || (i % 10 == 0 && label == Label::spam))
      label = label == Label::spam ? Label::ham : Label::spam;
  }
  return split;
}

std::span<const FeatureId> get_body_features(const Features& features) {
  return get_group_ids(features, Group::body);
}

// Prepends the features most typical of ham to the body of each spam in the test set.
DataSplit add_ham_padding(DataSplit split) {
  std::map<FeatureId, PerClass<double>> counts;
  for (const Example& example : std::span(split.examples).first(split.training_count)) {
    for (const FeatureId id : get_body_features(example.message.text.features))
      counts[id][example.label] += 1;
  }
  std::vector<FeatureId> padding;
  padding.reserve(counts.size());
  for (const auto& [id, count] : counts) padding.push_back(id);
  std::ranges::stable_sort(padding, {},
                           [&](FeatureId id) { return -counts[id].ham / (counts[id].spam + 1); });
  padding.resize(std::min(padding.size(), kMaxPaddingFeatures));
  for (Example& example : std::span(split.examples).subspan(split.training_count)) {
    std::vector<FeatureId>& ids = example.message.text.features.ids;
    std::vector<Features::GroupRun>& runs = example.message.text.features.runs;
    const auto body_run = std::ranges::find(runs, Group::body, &Features::GroupRun::group);
    if (example.label == Label::ham || body_run == runs.end()) continue;
    ids.insert(ids.begin() + (get_body_features(example.message.text.features).data() - ids.data()),
               padding.begin(), padding.end());
    body_run->size += static_cast<std::uint32_t>(padding.size());
  }
  return split;
}

// The evaluation scenarios built from one corpus.
class TuningScenarios {
 public:
  explicit TuningScenarios(Examples examples) : ordered_examples_(std::move(examples)) {
    ordered_examples_.resize(ordered_examples_.size() * 2 / 3);
    Examples shuffled = ordered_examples_;
    std::mt19937 random_engine(1);
    for (const PerClass<std::size_t> class_sizes :
         {PerClass<std::size_t>{50, 50}, {25, 500}, {500, 25}, {1000, 50}, {50, 1000}}) {
      std::ranges::shuffle(shuffled, random_engine);
      small_splits_.push_back(make_split(shuffled, class_sizes));
    }
    const DataSplit bulk_split = make_split(shuffled, {kMaxTrainingMessages, kMaxTrainingMessages});
    mislabeled_split_ = add_label_noise(bulk_split);
    padded_split_ = add_ham_padding(bulk_split);
  }

  // Sums logarithms, so that an easy corpus counts as much as a hard one. Online learning has the
  // largest weight; the other scenarios prevent overfitting to it.
  [[nodiscard]] double compute_cost(const evaluate::EvaluationOptions& evaluation_options) const {
    const auto evaluate_split = [&](const DataSplit& split) {
      return evaluate_holdout(split.examples, split.training_count, evaluation_options);
    };
    double small_split_cost = 0;
    for (const DataSplit& split : small_splits_)
      small_split_cost += compute_error_cost(evaluate_split(split));
    const double padded_spam_as_ham_rate =
        1 - compute_fractions_above(classify::Cutoffs{}.ham, evaluate_split(padded_split_)).spam;
    return std::log(compute_error_cost(evaluate_online(ordered_examples_, evaluation_options))) +
           std::log(small_split_cost) / 2 +
           std::log(compute_error_cost(evaluate_split(mislabeled_split_))) / 4 +
           padded_spam_as_ham_rate;
  }

 private:
  Examples ordered_examples_;
  std::vector<DataSplit> small_splits_;
  DataSplit mislabeled_split_;
  DataSplit padded_split_;
};

double round_to_three_digits(double value) { return std::stod(std::format("{:.3g}", value)); }

int fit_hyperparameters(std::span<const std::string> index_paths) {
  if (index_paths.empty())
    throw Error(ErrorKind::usage, "expected the index file of each corpus as arguments");
  pipeline::Observer null_observer;
  std::vector<TuningScenarios> corpus_scenarios;
  for (const std::string& index_path : index_paths) {
    const pipeline::Source source{pipeline::SourceType::index, index_path};
    corpus_scenarios.emplace_back(
        evaluate::read_examples({&source, 1}, ModelKind::standard, 1, null_observer));
  }
  const auto compute_mean_cost = [&](const Hyperparameters& hyperparameters) {
    const training::StoreOptions store_options{.hyperparameters = hyperparameters};
    double sum = 0;
    for (const TuningScenarios& scenarios : corpus_scenarios)
      sum += scenarios.compute_cost({store_options, null_observer});
    return sum / static_cast<double>(corpus_scenarios.size());
  };
  Hyperparameters best;
  double best_cost = compute_mean_cost(best);
  const auto try_step = [&](const SearchParameter& parameter, double factor) {
    Hyperparameters candidate = best;
    candidate.*parameter.member = round_to_three_digits(best.*parameter.member * factor);
    if (candidate.*parameter.member > parameter.max_value) return false;
    const double cost_change = compute_mean_cost(candidate) - best_cost;
    print_notice("fit-constants", std::format("{} = {}: {:+.2f}%", parameter.name,
                                              candidate.*parameter.member, 100 * cost_change));
    if (cost_change > -kMinCostReduction) return false;
    best = candidate;
    best_cost += cost_change;
    return true;
  };
  // Terminates once every parameter has been tried in both directions since the last change.
  for (std::size_t iteration = 0, unchanged_count = 0; unchanged_count < kSearchParameters.size();
       ++iteration) {
    const SearchParameter& parameter = kSearchParameters[iteration % kSearchParameters.size()];
    const double previous_cost = best_cost;
    while (try_step(parameter, parameter.step_factor)) {
    }
    if (best_cost == previous_cost) {
      while (try_step(parameter, 1 / parameter.step_factor)) {
      }
    }
    unchanged_count = best_cost == previous_cost ? unchanged_count + 1 : 1;
  }
  std::string lines;
  for (const SearchParameter& parameter : kSearchParameters)
    lines += std::format("double {} = {};\n", parameter.name, best.*parameter.member);
  return print_program_output(lines);
}

}  // namespace
}  // namespace chaff

int main(int argc, char** argv) {
  return chaff::options::run_program("fit-constants", argc, argv, chaff::fit_hyperparameters);
}
