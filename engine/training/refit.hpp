#pragma once

#include "engine/pipeline/observer.hpp"
#include "engine/training/store_options.hpp"

namespace chaff::training {

/// Recomputes all counts from the training set, which also repairs corrupt counts.
Totals refit_store(StoreOptions store_options, pipeline::Observer& observer);

/// Refits from a read snapshot, and takes the write lock only to store the result. Falls back to
/// `refit_store` if the store is corrupt.
void refit_from_snapshot(const StoreOptions& store_options, pipeline::Observer& observer);

}  // namespace chaff::training
