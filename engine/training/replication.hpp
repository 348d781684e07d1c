#pragma once

// The store's side of cluster replication.

#include "engine/training/store_transaction.hpp"
#include "store/change.hpp"

namespace chaff::training {

/// Applies a change from another store, without journaling it or recomputing its weights.
void apply_change(StoreTransaction& transaction, const store::Change& change);

/// Returns whether the store was in a cluster.
bool leave_cluster(StoreOptions store_options);

}  // namespace chaff::training
