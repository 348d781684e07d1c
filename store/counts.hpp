#pragma once

#include <optional>
#include <span>
#include <vector>

#include "store/range_table.hpp"

// The per-feature counts, and the log of their recent changes.
//
// One message's features are spread over most pages of the table. Small changes are therefore
// buffered in one row, whose counts override the table's, and are flushed to their regular rows
// only when that row is full.
namespace chaff::store {

/// Returns the counts of `ids`, in the same order.
std::vector<Counts> read_counts(Database& database, std::span<const FeatureId> ids);

/// Calls `visitor` with all counts, in batches, in ascending order of id.
void read_all_counts(Database& database, const EntryVisitor& visitor);

/// Sets the counts of `entries`, which must be sorted by id, and logs for running readers that they
/// changed after `revision`.
void update_counts(Database& database, std::span<const FeatureCounts> entries,
                   std::int64_t revision);

/// Replaces all counts with `entries`, which must be sorted by id.
void replace_counts(Database& database, std::span<const FeatureCounts> entries);

/// Returns the features whose counts may have changed after `revision`, or `std::nullopt` if the
/// change log does not cover that revision.
std::optional<std::vector<FeatureId>> find_features_changed_since(Database& database,
                                                                  std::int64_t revision);

}  // namespace chaff::store
