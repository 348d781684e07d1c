#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/types/counts.hpp"
#include "engine/pipeline/observer.hpp"

namespace chaff::training {

struct PruneLimits {
  std::optional<std::int64_t> min_learned_time;
  std::optional<std::int64_t> max_messages;  // Defaults to the store's limit.
  std::optional<std::int64_t> max_bytes;
};

struct PruneReport {
  std::int64_t pruned_count = 0;
  Totals totals;
  std::int64_t size_bytes = 0;
};

/// Removes the oldest records until the store is within all of `limits`, and compacts the file.
/// Throws, and changes nothing, if `max_bytes` cannot be met with `kMinMessageLimit` records left.
PruneReport prune_store(const std::string& store_path, const PruneLimits& limits,
                        pipeline::Observer& observer);

}  // namespace chaff::training
