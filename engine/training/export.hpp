#pragma once

#include <string>

#include "base/types/counts.hpp"
#include "engine/pipeline/observer.hpp"

namespace chaff::training {

/// Writes a read-only store for classifying to `export_path`. It has the counts of the features
/// that occur in at least two messages, and no per-message row, correspondent or tally of senders.
Totals export_store(const std::string& store_path, const std::string& export_path,
                    pipeline::Observer& observer);

}  // namespace chaff::training
