#pragma once

#include "base/types/counts.hpp"
#include "store/sqlite.hpp"
#include "store/state.hpp"

namespace chaff::store {

/// The format version of stores and backups. Incrementing it requires a migration from every
/// released version.
inline constexpr int kFormatVersion = 3;

/// Returns true if `database` is a store, and false if it is empty. Throws, without modifying it,
/// if it belongs to another application or has a newer format version.
bool has_schema(Database& database);

/// An export is a read-only store that has counts but no training set.
bool is_export(Database& database);
void mark_as_export(Database& database);

/// `create_schema` and `upgrade_schema` must be called inside a write transaction.
void create_schema(Database& database, const Model& model);

/// Removes the word order from a store of format 1 or 2, without changing its format version.
void sort_stored_features(Database& database);

struct UpgradeResult {
  /// If set, the state must be rewritten before the commit.
  bool was_migrated = false;
  /// If set, so must the counts.
  bool needs_refit = false;
};

/// Migrates a store of any released version to `kFormatVersion`. Readers do not migrate, since they
/// may lack write access: see store/format_adapter.hpp.
UpgradeResult upgrade_schema(Database& database, State& state);

}  // namespace chaff::store
