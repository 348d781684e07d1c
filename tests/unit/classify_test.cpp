#include <cmath>
#include <map>
#include <random>

#include "classify/count_table.hpp"
#include "classify/near_duplicate.hpp"
#include "classify/score.hpp"
#include "classify/verdict.hpp"
#include "support.hpp"

namespace chaff::test {
namespace {

using namespace classify;

constexpr Counts kSpamFeatureCounts{20'000, 100};
constexpr Counts kHamFeatureCounts{100, 20'000};

// A message, represented by its features' counts in a store with 1000 messages of each class.
struct SampleMessage {
  Model model;
  Totals totals{{1000, 1000}, 0, {}};
  Features features;
  std::vector<Counts> counts;

  SampleMessage& add_features(Group group, std::uint32_t feature_count, Counts counts_per_feature) {
    totals.groups[get_distribution_group(group)].counts = {50'000'000, 50'000'000};
    if (features.runs.empty() || features.runs.back().group != group)
      features.runs.push_back({group, 0});
    features.runs.back().size += feature_count;
    counts.insert(counts.end(), feature_count, counts_per_feature);
    return *this;
  }
  [[nodiscard]] ScoringInput make_scoring_input() const {
    return {model, totals, features, counts};
  }
  [[nodiscard]] Verdict compute_verdict() const {
    return probability_to_verdict(
        score_to_probability(compute_score(make_scoring_input()).get_total()), {});
  }
};

TEST_CASE("the textbook model is Bayes' rule with Laplace smoothing") {
  SampleMessage sample{{ModelKind::textbook, {}}};
  sample.add_features(Group::body, 1, {3, 1});
  sample.totals = {{2, 6}, 4, {{Group::body, {{6, 16}, 4}}}};
  // (2/8 * 4/10) against (6/8 * 2/20).
  CHECK(score_to_probability(compute_score(sample.make_scoring_input()).get_total()) ==
        doctest::Approx(4.0 / 7));
}

TEST_CASE("known words determine the verdict, and unknown words contribute nothing") {
  CHECK(SampleMessage().add_features(Group::body, 50, kSpamFeatureCounts).compute_verdict() ==
        Verdict::spam);
  CHECK(SampleMessage().add_features(Group::body, 50, kHamFeatureCounts).compute_verdict() ==
        Verdict::ham);
  CHECK(compute_score(SampleMessage().add_features(Group::body, 50, {}).make_scoring_input())
            .get_total() == doctest::Approx(0));
}

TEST_CASE("ham words are ignored when hidden, and do not cancel a spam payload") {
  CHECK(SampleMessage()
            .add_features(Group::body, 50, kSpamFeatureCounts)
            .add_features(Group::hidden, 200, kHamFeatureCounts)
            .compute_verdict() == Verdict::spam);
  CHECK(SampleMessage()
            .add_features(Group::body, 800, kHamFeatureCounts)
            .add_features(Group::body, 20, kSpamFeatureCounts)
            .compute_verdict() != Verdict::ham);
  CHECK(SampleMessage()
            .add_features(Group::body, 800, kHamFeatureCounts)
            .add_features(Group::overflow, 20, kSpamFeatureCounts)
            .compute_verdict() != Verdict::ham);
}

TEST_CASE("unparsed text makes ham from an unknown sender unsure, never spam") {
  for (const Counts metadata_counts : {Counts{}, Counts{3000, 1000}}) {
    SampleMessage sample;
    sample.add_features(Group::body, 300, kHamFeatureCounts)
        .add_features(Group::metadata, 100, metadata_counts)
        .add_features(Group::overflow, 1, {});
    REQUIRE(sample.compute_verdict() == Verdict::ham);
    sample.features.has_unread_text = true;
    CHECK(sample.compute_verdict() == Verdict::unsure);
  }
}

TEST_CASE("a misclassified record gets the highest weight, unless it is a suspected mislabel") {
  SampleMessage ham;
  ham.add_features(Group::body, 200, kHamFeatureCounts)
      .add_features(Group::metadata, 100, kHamFeatureCounts);
  const WeightingResult consistent =
      compute_sample_weights(ham.make_scoring_input(), Label::ham, LabelConfidence::unverified);
  const WeightingResult suspected_mislabel =
      compute_sample_weights(ham.make_scoring_input(), Label::spam, LabelConfidence::unverified);
  const WeightingResult verified =
      compute_sample_weights(ham.make_scoring_input(), Label::spam, LabelConfidence::verified);
  CHECK_FALSE(consistent.is_contradicted);
  CHECK(suspected_mislabel.is_contradicted);
  CHECK(verified.weights.body > 10 * consistent.weights.body);
  CHECK(verified.weights.body > 10 * suspected_mislabel.weights.body);
}

TEST_CASE("cutoffs are inclusive lower bounds, and a small store reports its missing training") {
  CHECK(probability_to_verdict(0.9, {0.9, 0.1}) == Verdict::spam);
  CHECK(probability_to_verdict(0.1, {0.9, 0.1}) == Verdict::unsure);
  CHECK(probability_to_verdict(0.09, {0.9, 0.1}) == Verdict::ham);
  CHECK(describe_missing_training({}, {{3, 9}, 0, {}}) == "7 more spam and 1 more ham");
  CHECK(describe_missing_training({}, {{10, 10}, 0, {}}).empty());
}

TEST_CASE("CountTable matches std::map for any initial capacity") {
  std::mt19937 random_engine(1);
  for (const std::size_t expected_size : {0U, 3000U}) {
    std::map<FeatureId, Counts> reference_map;
    // Half of the keys cluster at the end of the table, where probing wraps around.
    for (std::uint32_t i = 1; i <= 3000; ++i)
      reference_map[static_cast<FeatureId>(random_engine()) | (i % 2 == 0 ? 0xFF000000U : 1U)] = {
          i, i + 1};
    std::vector<FeatureCounts> entries;
    entries.reserve(reference_map.size());
    for (const auto& [id, counts] : reference_map) entries.push_back({id, counts});
    CountTable table(expected_size);
    table.append_sorted(std::span(entries).first(100));
    table.append_sorted(std::span(entries).subspan(100));
    for (const auto& [id, counts] : reference_map) REQUIRE(table[id] == counts);
    CHECK_FALSE(table.contains(2));
    CHECK(std::ranges::equal(std::move(table).to_sorted_entries(), entries));
  }
}

Sketch make_sketch(unsigned changed_word_count, unsigned metadata_seed) {
  std::mt19937 word_generator(1);
  std::mt19937 metadata_generator(metadata_seed);
  Features features{{}, {{Group::body, 300}, {Group::metadata, 100}}};
  for (unsigned i = 0; i < 300; ++i)
    features.ids.push_back(static_cast<FeatureId>(word_generator()) *
                           (i < changed_word_count ? 2654435761U : 1U));
  for (unsigned i = 0; i < 100; ++i)
    features.ids.push_back(static_cast<FeatureId>(metadata_generator()));
  return compute_sketch(features);
}

TEST_CASE("a verified record labels its near-duplicates, and the newer of two takes precedence") {
  NearDuplicateIndex index;
  index.add({1, Label::spam, true, 10, make_sketch(0, 2)});
  CHECK(index.find_verified_label(make_sketch(10, 2)) == Label::spam);
  CHECK_FALSE(index.find_verified_label(make_sketch(250, 2)).has_value());
  CHECK_FALSE(index.find_verified_label(make_sketch(0, 3)).has_value());
  index.add({2, Label::ham, true, 20, make_sketch(5, 2)});
  CHECK(index.find_verified_label(make_sketch(10, 2)) == Label::ham);
  CHECK(index.find_verified_label(make_sketch(0, 2)) == Label::spam);
}

}  // namespace
}  // namespace chaff::test
