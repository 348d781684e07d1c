#pragma once

#include <cstdint>
#include <vector>

#include "engine/training/store_transaction.hpp"
#include "store/training_set.hpp"

namespace chaff::training {

/// The message's arrival time or, if that is unknown, the time it was learned, in seconds since
/// 1970.
std::int64_t get_message_time(const store::TrainingRecord& record);

/// Removes records so that `keep_count` remain, taking from the larger class first. Within a class,
/// unverified records are removed before verified ones, and older before newer. Returns the number
/// removed.
std::int64_t prune_to_count(StoreTransaction& transaction, std::int64_t keep_count);

/// Removes the records and correspondents learned before `cutoff_time`, in seconds since 1970.
/// Returns the number of records removed.
std::int64_t prune_records_before(StoreTransaction& transaction, std::int64_t cutoff_time);

}  // namespace chaff::training
