#include "engine/evaluate/evaluation.hpp"

#include <algorithm>
#include <memory>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "base/common/utf8.hpp"
#include "engine/evaluate/metrics.hpp"
#include "engine/training/preprocessing.hpp"
#include "engine/training/train.hpp"
#include "engine/training/user_labels.hpp"

namespace chaff::evaluate {
namespace {

constexpr std::size_t kMinCurveTrainingCount = 20;

mail::MessageSummary summarize_item(const mailbox::Item& item) {
  constexpr std::size_t kMaxRowSummaryBytes = 100;
  return item.kind == mailbox::ItemKind::message
             ? mail::parse_message_summary(item.bytes)
             : mail::MessageSummary{
                   {}, std::string(utf8::truncate_to_bytes(item.bytes, kMaxRowSummaryBytes))};
}

class EvaluationFilter {
 public:
  explicit EvaluationFilter(const EvaluationOptions& evaluation_options)
      : trainer_(evaluation_options.store_options, store::IfMissing::create, null_observer_),
        classifier_(trainer_.make_classifier(evaluation_options.store_options.classifier_options)) {
  }

  void learn_example(const Example& example, LabelConfidence confidence) {
    const inference::ParsedMessage& message = example.message;
    training::learn_labeled_message(
        trainer_,
        {.key = {.message_digest = example.message_digest,
                 .arrival_time = message.get_training_text().arrival_time},
         .label = example.label,
         .features = message.get_training_text().features,
         .correspondence = example.correspondence},
        confidence);
  }

  /// Learns `examples` as one "chaff train" would.
  void learn_batch(std::ranges::forward_range auto&& examples) {
    const LabelConfidence confidence =
        training::get_default_confidence(static_cast<std::size_t>(std::ranges::distance(examples)));
    for (const Example& example : examples) learn_example(example, confidence);
  }

  /// Computes pending weights first, as "chaff train" does when it commits.
  EvaluationResult classify_example(const Example& example) {
    trainer_.compute_pending_weights();
    try {
      const inference::ClassificationResult result = classifier_.classify_parsed(example.message);
      return {&example, result.score, result.verdict, result.text_score};
    } catch (const inference::UnknownColumnError&) {
      return {&example, 0, classify::Verdict::unsure, 0};  // No example so far has had that column.
    }
  }

  std::vector<EvaluationResult> classify_examples(std::span<const Example> examples) {
    std::vector<EvaluationResult> results;
    results.reserve(examples.size());
    for (const Example& example : examples) results.push_back(classify_example(example));
    return results;
  }

 private:
  pipeline::Observer null_observer_;
  training::Trainer trainer_;
  inference::Classifier classifier_;
};

}  // namespace

std::vector<Example> read_examples(std::span<const pipeline::Source> sources, ModelKind model,
                                   unsigned thread_count, pipeline::Observer& observer) {
  pipeline::check_sources(sources);
  std::vector<Example> examples;
  const auto append_example = [&examples](pipeline::Job& job) {
    examples.push_back({std::string(job.item.name), job.item.label.value_or(Label::ham),
                        job.key.message_digest, std::move(*job.parsed_message),
                        std::move(job.correspondence), summarize_item(job.item)});
  };
  const auto parse_example = [model](pipeline::Job& job) {
    job.parsed_message =
        std::make_unique<inference::ParsedMessage>(inference::parse_item(job.item, {model}));
    job.parsed_message->text.features.ids.shrink_to_fit();
    job.result.limits = job.parsed_message->text.limits;
    training::compute_message_key(job);
  };
  pipeline::run_pipeline({[&](mailbox::Receiver& receiver) { read_sources(sources, receiver); },
                          parse_example, append_example},
                         thread_count, observer);
  if (std::ranges::any_of(sources, [](auto& source) { return source.label.has_value(); })) {
    // The digest is rotated, so that the order differs from that of a refit.
    std::ranges::stable_sort(examples, {},
                             [](auto& example) { return std::rotl(example.message_digest, 32); });
  }
  return examples;
}

std::vector<EvaluationResult> evaluate_online(std::span<const Example> examples,
                                              const EvaluationOptions& evaluation_options) {
  EvaluationFilter filter(evaluation_options);
  std::vector<EvaluationResult> results;
  for (const Example& example : examples) {
    results.push_back(filter.classify_example(example));
    // The user would have had to move this message, which verifies its label.
    const bool is_misfiled =
        (results.back().verdict == classify::Verdict::spam) != (example.label == Label::spam);
    filter.learn_example(example,
                         is_misfiled ? LabelConfidence::verified : LabelConfidence::unverified);
    evaluation_options.observer.on_progress("classifying", results.size(), examples.size());
  }
  return results;
}

std::vector<EvaluationResult> evaluate_holdout(std::span<const Example> examples,
                                               std::size_t train_count,
                                               const EvaluationOptions& evaluation_options) {
  EvaluationFilter filter(evaluation_options);
  filter.learn_batch(examples.first(train_count));
  return filter.classify_examples(examples.subspan(train_count));
}

std::vector<EvaluationResult> cross_validate(std::span<const Example> examples,
                                             std::size_t fold_count,
                                             const EvaluationOptions& evaluation_options) {
  std::unordered_map<std::uint64_t, std::size_t> fold_by_digest;
  PerClass<std::size_t> assigned_counts;
  for (const Example& example : examples) {
    if (fold_by_digest
            .try_emplace(example.message_digest, assigned_counts[example.label] % fold_count)
            .second) {
      ++assigned_counts[example.label];
    }
  }
  std::vector<EvaluationResult> results(examples.size());
  std::size_t processed_count = 0;
  for (std::size_t fold = 0; fold < fold_count; ++fold) {
    EvaluationFilter filter(evaluation_options);
    filter.learn_batch(examples | std::views::filter([&](const Example& example) {
                         return fold_by_digest[example.message_digest] != fold;
                       }));
    for (std::size_t i = 0; i < examples.size(); ++i) {
      if (fold_by_digest[examples[i].message_digest] != fold) continue;
      results[i] = filter.classify_example(examples[i]);
      evaluation_options.observer.on_progress("classifying", ++processed_count, examples.size());
    }
  }
  return results;
}

std::vector<CurvePoint> compute_learning_curve(std::span<const Example> examples,
                                               const EvaluationOptions& evaluation_options) {
  const std::size_t max_training_count = examples.size() * 3 / 4;
  EvaluationFilter filter(evaluation_options);
  std::vector<CurvePoint> curve;
  for (std::size_t training_count = 0; training_count < max_training_count;) {
    const std::size_t next_training_count =
        std::min(max_training_count, std::max(kMinCurveTrainingCount, training_count * 2));
    for (; training_count < next_training_count; ++training_count)
      filter.learn_example(examples[training_count], LabelConfidence::unverified);
    const Scores scores =
        collect_sorted_scores(filter.classify_examples(examples.subspan(max_training_count)));
    if (scores.spam.empty() || scores.ham.empty()) break;
    curve.push_back({training_count, compute_area_above_roc(scores).value});
  }
  return curve;
}

}  // namespace chaff::evaluate
