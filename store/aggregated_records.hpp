#pragma once

// Tracks which records of the site store were aggregated from user stores, so that they can be
// removed again.

#include <cstdint>
#include <vector>

#include "store/sqlite.hpp"

namespace chaff::store {

/// Returns their message digests, in ascending order.
std::vector<std::uint64_t> read_aggregated_digests(Database& database);
void write_aggregated_digests(Database& database, std::vector<std::uint64_t> message_digests);

}  // namespace chaff::store
