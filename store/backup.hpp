#pragma once

// Backup, replacement and compaction of a whole store. A backup is a store in a single file.

#include <cstdint>
#include <functional>
#include <string>

#include "store/sqlite.hpp"

namespace chaff::store {

/// Throws `CorruptionError` if SQLite's integrity check fails, or if the numbers of training
/// records and feature rows differ.
void check_structure(Database& database);

/// Writes a consistent snapshot of `database` to `path`. The file is created only if `verify_copy`
/// does not throw. An existing file is replaced only if it is a backup.
void write_backup(Database& database, const std::string& path,
                  const std::function<void(Database&)>& verify_copy);

/// Atomically replaces the store at `path` with a copy of `backup`, even while readers have it
/// open. A file that is too corrupt to open is renamed first. Returns its new path in that case,
/// and otherwise an empty string.
std::string replace_store(const std::string& path, Database& backup);

/// Releases free pages to the file system, and returns the resulting size in bytes.
std::int64_t compact_store(const std::string& path);

}  // namespace chaff::store
