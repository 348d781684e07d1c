#pragma once

// In a store that belongs to a cluster, each change to the training set is also appended to the
// outbox, in the same transaction, and remains there until the cluster has stored it.

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "store/change.hpp"

namespace chaff::store {

/// A store's replication progress in its cluster.
struct ClusterMembership {
  /// The random id of the latest batch known to this store. A cluster without that batch has been
  /// restored or replaced, and may lack this store's records.
  std::int64_t last_batch_id = 0;
  /// The store has applied all changes up to this sequence number.
  std::int64_t applied_sequence = 0;
  /// The last sequence number at which the store was up to date, and so had every message's
  /// features.
  std::int64_t complete_sequence = 0;

  bool operator==(const ClusterMembership&) const = default;
};

std::optional<ClusterMembership> read_membership(Database& database);
void write_membership(Database& database, const ClusterMembership& membership);

/// Returns the position at which the store left its cluster, if it has. `read_membership` then
/// returns nothing.
std::optional<ClusterMembership> read_former_membership(Database& database);

/// Makes a current or former cluster member send and fetch all records again.
void request_rejoin(Database& database);

/// Makes the store a former member. Its outbox keeps no features and no weight updates.
void leave_cluster(Database& database);
/// Removes the learn changes and weight updates from the outbox.
void drop_record_changes(Database& database);
void drop_superseded_changes(Database& database);

/// The record of a `LearnChange` must be in the training set. An `EraseChange` replaces the whole
/// outbox.
void enqueue_change(Database& database, const Change& change);
/// Like `enqueue_change`, but keeps only what rejoining needs: no weights, limits or features.
void enqueue_change_for_rejoin(Database& database, const Change& change);

/// Returns the oldest changes: up to `max_count`, with about `max_bytes` of features. Each record's
/// `row_id` is its row in the outbox.
std::vector<ChangeRow> read_outbox(Database& database, std::int64_t max_count,
                                   std::size_t max_bytes);
void clear_outbox(Database& database, std::int64_t last_row_id);
/// Returns the digests of the messages with a learn or forget change in the outbox.
std::unordered_set<std::uint64_t> read_unsent_digests(Database& database);
std::int64_t get_outbox_size(Database& database);

}  // namespace chaff::store
