#include "store/backup.hpp"

#include <cstdint>
#include <filesystem>
#include <format>
#include <vector>

#include "base/common/ascii.hpp"
#include "base/io/input.hpp"
#include "store/copy_file.hpp"
#include "store/format_adapter.hpp"
#include "store/open.hpp"
#include "store/row_checksums.hpp"
#include "store/schema.hpp"
#include "store/state.hpp"

namespace chaff::store {
namespace {

namespace fs = std::filesystem;

// Keeps the format version, so that the release that wrote the store can restore the copy.
void remove_word_order(Database& copy) {
  copy.run_script("PRAGMA journal_mode = MEMORY; BEGIN");
  sort_stored_features(copy);
  copy.run_script("COMMIT; VACUUM");
}

bool has_word_order(Database& database) {
  constexpr int kFirstSortedVersion = 3;
  return database.query_integer("PRAGMA user_version") < kFirstSortedVersion;
}

void copy_backup_to(const std::string& path, Database& backup) {
  const auto database = open_for_writing(path, IfMissing::create);
  if (has_word_order(backup)) {
    Database sorted_copy("", Access::write);
    sorted_copy.copy_from(backup);
    remove_word_order(sorted_copy);
    database->copy_from(sorted_copy);
  } else {
    database->copy_from(backup);
  }
  checkpoint_log(*database);
}

}  // namespace

void check_structure(Database& database) {
  if (const std::vector<std::string> rows = find_corrupt_rows(database); !rows.empty()) {
    throw database.make_corruption_error(std::format(
        "checksum mismatch in {}; run \"chaff restore\", or \"chaff refit\" to continue without",
        summarize_rows(rows)));
  }
  Query result = database.query("PRAGMA integrity_check(1)");
  if (result.step() && result.get_bytes(0) != "ok")
    throw database.make_corruption_error(
        std::format("SQLite's integrity check reports: {}",
                    ascii::trim(result.get_bytes(0).substr(result.get_bytes(0).rfind('\n') + 1))));
  const std::int64_t record_count = database.query_integer("SELECT count(*) FROM ledger");
  const std::int64_t row_count = database.query_integer("SELECT count(*) FROM features");
  if (row_count != record_count)
    throw database.make_corruption_error(
        std::format("table features has {} rows, expected {}", row_count, record_count));
}

void write_backup(Database& database, const std::string& path,
                  const std::function<void(Database&)>& verify_copy) {
  if (is_export(database))
    throw Error(ErrorKind::invalid_data, database.get_path(),
                "is an export, which cannot be restored; back up the store that it came from");
  if (path_exists(path) && fs::equivalent(path, database.get_path()))
    throw Error(ErrorKind::cannot_create, path,
                "is a store in use; specify another path for a backup");
  require_replaceable(path, CopyKind::backup);
  write_atomically(path, [&](const std::string& temporary_path) {
    try {
      database.run("VACUUM INTO ?", fs::absolute(temporary_path).native());
    } catch (const Error& error) {
      if (error.get_kind() != ErrorKind::io) throw;
      throw Error(ErrorKind::io, path, std::format("cannot be written from {}", error.what()));
    }
    if (Database copy(temporary_path, Access::write); has_word_order(copy)) remove_word_order(copy);
    Database backup_copy(temporary_path, Access::read_immutable);
    adapt_to_format_version(backup_copy);
    verify_copy(backup_copy);
  });
}

std::string replace_store(const std::string& path, Database& backup) {
  if (path_exists(path) && fs::equivalent(path, backup.get_path())) {
    throw Error(ErrorKind::usage, path + ": is the store itself, not a backup of it");
  }
  try {
    copy_backup_to(path, backup);
    return {};
  } catch (const CorruptionError&) {
    const std::string canonical_path = fs::canonical(path);
    if (!path_exists(canonical_path + "-wal") && !canonical_path.ends_with(".db") &&
        !Input::open(canonical_path).peek(1).starts_with("SQLite")) {
      throw Error(ErrorKind::invalid_data,
                  path + ": is not recognized as a store, so it was not overwritten");
    }
    std::string renamed_path = canonical_path + ".damaged";
    for (int suffix_number = 2; path_exists(renamed_path); ++suffix_number)
      renamed_path = std::format("{}.damaged-{}", canonical_path, suffix_number);
    // Renames the write-ahead log first, so that a new store never opens the old store's log.
    for (const char* suffix : {"-wal", "-shm", ""}) {
      if (path_exists(canonical_path + suffix))
        fs::rename(canonical_path + suffix, renamed_path + suffix);
    }
    copy_backup_to(canonical_path, backup);
    return renamed_path;
  }
}

std::int64_t compact_store(const std::string& path) {
  const auto database = open_for_writing(path, IfMissing::fail);
  if (database->query_integer("PRAGMA freelist_count") > 0) database->run_script("VACUUM");
  checkpoint_log(*database);
  return get_used_bytes(*database);
}

}  // namespace chaff::store
