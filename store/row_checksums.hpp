#pragma once

// The tables whose rows end in a `checksum` column, which is the SQL function `row_checksum` of the
// other columns. `Query::verify_row` checks a row as it is read. The remaining tables have
// checksums inside their blobs: see store/checksum.hpp.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "store/sqlite.hpp"

namespace chaff::store {

/// For the migration to format 3.
void add_row_checksums(Database& database);

/// Returns a description of each corrupt row, such as "ledger row 17".
std::vector<std::string> find_corrupt_rows(Database& database);

/// Removes the corrupt rows, and returns their descriptions. The caller must then refit. Throws if
/// most of the training set is corrupt, since a backup is then the better remedy.
std::vector<std::string> remove_corrupt_rows(Database& database);

/// Returns the message digests that can still be read from the ledger, without verifying any row.
std::vector<std::uint64_t> salvage_message_digests(Database& database);

/// Lists the first of `rows`, and counts the others.
std::string summarize_rows(std::span<const std::string> rows);

}  // namespace chaff::store
