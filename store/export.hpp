#pragma once

#include <span>
#include <string>

#include "store/state.hpp"

namespace chaff::store {

/// Atomically writes an export to `path`, with mode 0644 less the umask, or the mode and group of
/// the export that it replaces. `counts` must be sorted by id. No other existing file is replaced.
void write_export(const std::string& path, State state, std::span<const FeatureCounts> counts);

}  // namespace chaff::store
