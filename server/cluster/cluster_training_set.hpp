#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/cluster/postgres.hpp"
#include "server/cluster/schema.hpp"
#include "store/outbox.hpp"

namespace chaff::cluster {

struct ChangePage {
  std::vector<store::ChangeRow> changes;
  /// The keys of all the owner's records and contacts, sorted. Set on the last page if tombstones
  /// have expired that the store may not have fetched.
  std::optional<std::vector<std::uint64_t>> live_keys;
};

/// The training sets of the site and its users, in PostgreSQL. Each row is the current state of one
/// message, including its weights, and each change assigns it the next sequence number. Writers
/// allocate these numbers under one row lock, so they commit in order and a follower cannot skip
/// any.
///
/// An owner is a user key, or empty for the site.
class ClusterTrainingSet {
 public:
  static constexpr std::chrono::days kTombstoneLifetime{90};
  static constexpr std::int64_t kMaxPageChanges = 10'000;
  static constexpr std::size_t kMaxPageBytes = std::size_t{32} << 20;

  /// Creates the schema if there is none, for `model` or by default the standard model.
  /// Throws a config error if the cluster has a newer schema or a
  /// different model.
  ClusterTrainingSet(const std::string& url, const std::optional<Model>& model);

  [[nodiscard]] const Model& get_model() const { return header_.model; }

  /// If so, `upgrade_schema` must precede the calls below. It can take minutes.
  [[nodiscard]] bool has_old_schema() const { return header_.schema_version < kSchemaVersion; }
  void upgrade_schema() { header_ = migrate_schema(connection_); }

  /// Returns the owners whose training sets have changed after `sequence`.
  std::vector<std::string> find_owners_changed_since(std::int64_t sequence);

  /// As of the last call to `find_owners_changed_since`.
  [[nodiscard]] std::int64_t get_last_sequence() const { return last_sequence_; }

  /// Whether the cluster has received every change that the store with `membership` has sent or
  /// fetched. It has not if it was rolled back or replaced.
  bool has_last_batch(const std::string& owner, const store::ClusterMembership& membership);

  /// Applies `changes` atomically. A change that is not newer than its row leaves the row's data
  /// unchanged, so resending is idempotent. The row still gets a new sequence number, so that the
  /// sender fetches it. Sets `membership.last_batch_id`.
  void send_changes(const std::string& owner, std::span<const store::ChangeRow> changes,
                    store::ClusterMembership& membership);

  /// Returns the next page of changes for a store, and advances `membership` past them.
  ChangePage fetch_changes(const std::string& owner, store::ClusterMembership& membership);

  /// Deletes one page of the tombstone rows that are older than `kTombstoneLifetime`. Returns
  /// whether more remain.
  bool expire_tombstones();

 private:
  void require_last_batch(const std::string& owner, const store::ClusterMembership& membership);
  std::int64_t get_last_batch_id(const std::string& owner);
  std::int64_t get_expired_sequence(const std::string& owner);
  std::vector<std::uint64_t> fetch_live_keys(const std::string& owner);

  PostgresConnection connection_;
  ClusterHeader header_;
  std::int64_t last_sequence_ = 0;
};

}  // namespace chaff::cluster
