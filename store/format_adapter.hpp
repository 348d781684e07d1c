#pragma once

// Lets a store of an older format version be read as if it had the current schema, without writing
// to it. Temporary views supply the tables and columns that it lacks, so other code needs to know
// only `Database::has_checksums`.

#include <string>
#include <string_view>

#include "store/sqlite.hpp"
#include "store/sync_state.hpp"

namespace chaff::store {

/// Reads the format version, and installs or removes the views to match. Returns whether any view
/// changed.
bool adapt_to_format_version(Database& database);

/// Removes the views, so that a migration sees the real tables.
void remove_format_adapter(Database& database);

/// The prefixes of the metadata keys under which releases 0.1 and 0.2 saved a mailbox's sync state.
/// A migrated store keeps such a state until that mailbox is next synced.
inline constexpr std::string_view kVersion1SyncPrefix = "sync ";
inline constexpr std::string_view kVersion2SyncPrefix = "sightings ";

SyncState parse_version_1_sync_state(std::string_view bytes);
SyncState parse_version_2_sync_state(std::string_view bytes);

}  // namespace chaff::store
