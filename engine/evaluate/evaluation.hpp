#pragma once

// Evaluation protocols: each classifies labelled mail with a store that was not trained on it. They
// use the production trainer and classifier on a temporary store.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/pipeline/source.hpp"
#include "engine/training/trainer.hpp"

namespace chaff::evaluate {

struct Example {
  std::string name;
  Label label;
  std::uint64_t message_digest;
  inference::ParsedMessage message;
  mail::Correspondence correspondence;
  mail::MessageSummary summary;  // For a table row, the subject is the start of its text.
};

struct EvaluationResult {
  const Example* example;
  double score;
  classify::Verdict verdict;
  double text_score;  // Ignores matches with verified records.
};

struct EvaluationOptions {
  training::StoreOptions store_options;  // Must have an empty path.

  pipeline::Observer& observer;
};

/// Preserves the order of index files and tables. If any source has a single label, the input order
/// is not meaningful, so the examples are shuffled deterministically by message digest.
std::vector<Example> read_examples(std::span<const pipeline::Source> sources, ModelKind model,
                                   unsigned thread_count, pipeline::Observer& observer);

/// The TREC spam track's protocol: classify each message, and then learn it. The label is verified
/// if the verdict would have put the message in the wrong folder.
std::vector<EvaluationResult> evaluate_online(std::span<const Example> examples,
                                              const EvaluationOptions& evaluation_options);

/// Learns the first `train_count` examples as one "chaff train" would, and classifies the
/// remainder.
std::vector<EvaluationResult> evaluate_holdout(std::span<const Example> examples,
                                               std::size_t train_count,
                                               const EvaluationOptions& evaluation_options);

/// Stratified cross-validation with `fold_count` folds. All copies of a message are in the same
/// fold.
std::vector<EvaluationResult> cross_validate(std::span<const Example> examples,
                                             std::size_t fold_count,
                                             const EvaluationOptions& evaluation_options);

struct CurvePoint {
  std::size_t training_count;
  double area_above_roc;
};

/// The error on the last quarter of `examples`, for increasing numbers of training examples from
/// the first three quarters.
std::vector<CurvePoint> compute_learning_curve(std::span<const Example> examples,
                                               const EvaluationOptions& evaluation_options);

}  // namespace chaff::evaluate
