#pragma once

// The cluster's tables, and their migrations.

#include <cstdint>

#include "base/types/counts.hpp"
#include "server/cluster/postgres.hpp"

namespace chaff::cluster {

inline constexpr std::int64_t kSchemaVersion = 3;

/// The row of table `chaff_cluster`.
struct ClusterHeader {
  std::int64_t schema_version = 0;
  /// Random, to detect that the tables were recreated or migrated.
  std::int64_t cluster_id = 0;
  Model model;
};

/// Creates the schema for `model` if the database has none. Throws a config error if its version is
/// above `kSchemaVersion`.
ClusterHeader read_or_create_schema(PostgresConnection& connection, const Model& model);

/// Migrates to `kSchemaVersion` in one transaction, unless another server already has.
ClusterHeader migrate_schema(PostgresConnection& connection);

}  // namespace chaff::cluster
