#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/pipeline/source.hpp"
#include "engine/training/trainer.hpp"

namespace chaff::training {

/// Maximum batch size at which `train_store` treats labels as verified by default.
inline constexpr std::size_t kMaxVerifiedBatchSize = 10;

constexpr LabelConfidence get_default_confidence(std::size_t batch_size) {
  return batch_size <= kMaxVerifiedBatchSize ? LabelConfidence::verified
                                             : LabelConfidence::unverified;
}

/// A message whose unverified label the model contradicts. It is probably in the wrong folder.
struct SuspectedMislabel {
  std::string source;
  Label label;
};

struct TrainReport {
  std::int64_t added_count = 0;
  std::int64_t corrected_count = 0;
  std::int64_t known_count = 0;
  std::int64_t overruled_count = 0;
  std::int64_t retokenized_count = 0;  // Updated to the current tokenizer version.
  std::int64_t pruned_count = 0;
  std::int64_t feature_count = 0;                      // Total over the input messages.
  std::vector<SuspectedMislabel> suspected_mislabels;  // Among the input messages.
  Model model;
  Totals totals;  // Store totals after the commit.

  void count_outcome(LearnOutcome outcome);
  /// Commits `trainer`, and copies its counters, model and totals into this report.
  void commit_trainer(Trainer& trainer);
};

using MessageReader = std::function<void(mailbox::Receiver&)>;

/// Whether a reader yields the messages of its sources, or the messages attached to them.
enum class InputSelection : std::uint8_t { messages, attached };
/// Returns a reader of `sources`. Throws if a source is missing.
MessageReader make_message_reader(std::span<const pipeline::Source> sources,
                                  InputSelection selection);

struct TrainOptions {
  /// Default for items that have no label.
  std::optional<Label> label;
  /// If unset, labels are verified for up to `kMaxVerifiedBatchSize` messages, and otherwise
  /// unverified.
  std::optional<LabelConfidence> confidence;
  unsigned thread_count = 1;
};

/// Learns the labelled items that `reader` yields, in one transaction. The store is locked only
/// after all items have been read.
TrainReport train_store(const StoreOptions& store_options, const MessageReader& reader,
                        const TrainOptions& options, pipeline::Observer& observer);

struct ForgetReport {
  std::int64_t forgotten_count = 0;
  std::int64_t unknown_count = 0;
};

/// If `required_label` is set, forgets only messages that were learned with that label.
ForgetReport forget_messages(const StoreOptions& store_options, const MessageReader& reader,
                             std::optional<Label> required_label, unsigned thread_count,
                             pipeline::Observer& observer);

ForgetReport forget_correspondents(const StoreOptions& store_options,
                                   std::span<const std::string> addresses,
                                   pipeline::Observer& observer);

}  // namespace chaff::training
