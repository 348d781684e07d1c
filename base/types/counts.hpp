#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "base/types/features.hpp"
#include "base/types/label.hpp"

namespace chaff {

/// The summed weights of the messages that have a feature. They are integers, so that subtracting a
/// message restores the previous counts exactly.
using Counts = PerClass<std::uint32_t>;

struct FeatureCounts {
  FeatureId id = 0;
  Counts counts;
  bool operator==(const FeatureCounts&) const = default;
};

struct GroupTotals {
  PerClass<std::int64_t> counts;
  std::int64_t vocabulary_size = 0;  // Features with a nonzero count. Textbook model only.
  bool operator==(const GroupTotals&) const = default;
};

/// Aggregates over a set of feature counts.
struct Totals {
  PerClass<std::int64_t> message_counts;
  std::int64_t feature_count = 0;  // Features with a nonzero count.
  std::map<Group, GroupTotals> groups;

  [[nodiscard]] std::int64_t get_total_messages() const {
    return message_counts.spam + message_counts.ham;
  }

  bool operator==(const Totals&) const = default;
};

/// The amount that one message adds to the count of each of its features.
struct Weights {
  std::uint32_t metadata = 0;
  std::uint32_t body = 0;  // Applies to every other scored group.

  [[nodiscard]] std::uint32_t get_weight(Group group) const {
    if (group == Group::tally) return 1;
    return group == Group::metadata ? metadata : body;
  }
  bool operator==(const Weights&) const = default;
};

/// A store's model, which is fixed when the store is created.
struct Model {
  ModelKind kind = ModelKind::standard;
  /// The m of the textbook model's m-estimate. If unset, Laplace (add-one) smoothing is used.
  std::optional<double> smoothing;
  bool operator==(const Model&) const = default;
};

}  // namespace chaff
