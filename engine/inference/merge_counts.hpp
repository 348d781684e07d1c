#pragma once

#include <span>

#include "engine/inference/store_reader.hpp"

namespace chaff::inference {

/// Returns `site_lookup` with one user store's totals and counts added.
LookupResult merge_counts(LookupResult site_lookup, const Totals& user_totals,
                          std::span<const Counts> user_counts);

}  // namespace chaff::inference
