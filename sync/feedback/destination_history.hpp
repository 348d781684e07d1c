#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include <cstdint>
#include <span>

#include "store/sqlite.hpp"

namespace chaff::feedback {

/// Returns the digests of the messages that are known to have been in one of `folder_ids`: because
/// the filter moved them there, or a scan or a sync saw them there.
boost::unordered_flat_set<std::uint64_t> read_folder_history(
    store::Database& database, std::span<const std::uint32_t> folder_ids);

}  // namespace chaff::feedback
