#pragma once

// The sketches of verified records, and the LSH keys that index them. Like the counts, both are
// derived from the training set.

#include <span>
#include <vector>

#include "base/types/sketch.hpp"
#include "store/range_table.hpp"

namespace chaff::store {

/// Instead of counts, this table maps a key to the row id of its newest record of each class.
RangeTable get_sketch_keys_table(Database& database);

/// Returns the records that are indexed under any of `keys`.
std::vector<VerifiedRecord> find_sketches(Database& database, std::span<const FeatureId> keys);
/// Returns all sketches, in ascending order of row id.
std::vector<VerifiedRecord> read_all_sketches(Database& database);

/// These three do not update the keys table; the caller must do that.
void write_sketch(Database& database, const VerifiedRecord& record);
void remove_sketch(Database& database, std::int64_t row_id);
void clear_sketches(Database& database);

}  // namespace chaff::store
