#include <algorithm>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "engine/evaluate/metrics.hpp"
#include "engine/evaluate/report.hpp"
#include "support.hpp"

namespace chaff::test {
namespace {

using namespace evaluate;

TEST_CASE(
    "the area above the ROC curve is the fraction of misordered pairs, counting ties as half") {
  std::mt19937 random_engine(1);
  Scores scores;
  for (int i = 0; i < 200; ++i)
    scores.spam.push_back(static_cast<double>(random_engine() % 20) + 10);
  for (int i = 0; i < 300; ++i) scores.ham.push_back(static_cast<double>(random_engine() % 20));
  std::ranges::sort(scores.spam);
  std::ranges::sort(scores.ham);
  double misordered_pair_count = 0;
  for (const double spam : scores.spam) {
    for (const double ham : scores.ham)
      misordered_pair_count += (ham > spam ? 0.5 : 0) + (ham >= spam ? 0.5 : 0);
  }
  const auto [area, low, high] = compute_area_above_roc(scores);
  CHECK(area == doctest::Approx(misordered_pair_count / (200 * 300)));
  CHECK(low < area);
  CHECK(area < high);
}

TEST_CASE("a small trial with no errors has a nonzero upper confidence bound") {
  const Estimate perfect = compute_area_above_roc({std::vector(30, 1.0), std::vector(100, -1.0)});
  CHECK(perfect.value == 0);
  CHECK(perfect.upper_bound == doctest::Approx(0.1));
}

TEST_CASE("false negative rate and Matthews correlation match hand-computed values") {
  const Scores scores{{-1, 2, 3, 4}, {-4, -3, -2, 2.5}};
  CHECK(compute_false_negative_rate(scores, 0) == 0.5);
  CHECK(compute_false_negative_rate(scores, 0.25) == 0);
  CHECK(compute_matthews_correlation(scores) == doctest::Approx(0.5));
}

Example make_example(Label label, std::uint32_t example_index) {
  Features features{{}, {{Group::body, 21}}};
  for (FeatureId i = 1; i <= 20; ++i)
    features.ids.push_back((label == Label::spam ? i : i + 100) * 2654435761U);
  features.ids.push_back((example_index + 1000) * 2654435761U);
  return {"message", label, example_index, {{{features}}}, {}, {"<b>", "a & b"}};
}

TEST_CASE("a trial never classifies a message with a store trained on that message") {
  // Each example has one unique feature, so a nonzero score means that it was in the training set.
  std::vector<Example> examples;
  examples.reserve(60);
  for (std::uint32_t example_index = 0; example_index < 60; ++example_index) {
    examples.push_back({"message",
                        static_cast<Label>(example_index % 2),
                        example_index,
                        {{{Features{{(example_index + 1) * 2654435761U}, {{Group::body, 1}}}}}},
                        {}});
  }
  examples.push_back(examples.front());
  pipeline::Observer null_observer;
  const training::StoreOptions store_options{.model = Model{ModelKind::textbook, {}}};
  const EvaluationOptions setup{store_options, null_observer};
  for (const EvaluationResult& result : cross_validate(examples, 5, setup))
    CHECK(result.score == doctest::Approx(0));
  for (const EvaluationResult& result : evaluate_holdout(std::span(examples).first(60), 40, setup))
    CHECK(result.score == doctest::Approx(0));
}

TEST_CASE("the report starts with the counts, and escapes a misclassified message's sender") {
  std::vector<Example> examples;
  examples.reserve(400);
  for (std::uint32_t example_index = 0; example_index < 400; ++example_index)
    examples.push_back(make_example(static_cast<Label>(example_index % 2), example_index));
  examples.back().label = Label::ham;
  pipeline::Observer null_observer;
  training::StoreOptions store_options;
  store_options.classifier_options.cutoffs = {0.9, 0.1};
  const Metrics metrics =
      compute_metrics(evaluate_holdout(examples, 380, {store_options, null_observer}), {0.9, 0.1});
  CHECK(format_headline(metrics) == "caught 9 of 9 spam, lost 1 of 11 ham");
  const std::string page = render_report_page("split", metrics, {});
  CHECK(page.find("&#60;b&#62;") != std::string::npos);
  CHECK_THROWS_AS(compute_metrics({}, {}), Error);
}

}  // namespace
}  // namespace chaff::test
