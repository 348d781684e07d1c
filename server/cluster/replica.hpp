#pragma once

// Replication of one store. Guarantees: synchronized stores hold the same training records with the
// same weights, and no acknowledged record is lost while either its disk or the database survives.
// States:
// - Not joined: the store has no membership, or the cluster has lost its data. Joining adds every
// record to the outbox.
// - Left: the outbox has the keys of what changed since. Rejoining sends those, and fetches all.
// - Sending: the outbox is longer than one page. Nothing is fetched yet.
// - Following: sends the remainder of the outbox, and applies one page of changes, including its
// own.
// - Synchronized: the outbox is empty, and the last page was not full.
//
// While the cluster has the store's last batch, it has received each record that is not in the
// outbox. So if it lacks one, that was forgotten, even if the tombstone has expired.
//
// Known limitation: a store whose last batch is gone cannot distinguish forgotten records from lost
// ones, and restores both unless they have tombstones.

#include <string>

#include "engine/pipeline/observer.hpp"
#include "server/cluster/cluster_training_set.hpp"

namespace chaff::cluster {

/// Performs one synchronization step between the store at `store_path` and the training set of
/// `owner`: joins the cluster if necessary, sends one page of the outbox, and applies one page of
/// changes. These include the store's own changes, which makes all stores converge. Returns whether
/// the store is synchronized.
///
/// The store is never locked during network I/O.
bool sync_store(ClusterTrainingSet& training_set, const std::string& owner,
                const std::string& store_path, pipeline::Observer& observer);

/// Returns the number of changes that the store has not sent yet, or 0 if it cannot be read.
std::int64_t count_unsent_changes(const std::string& store_path) noexcept;

}  // namespace chaff::cluster
