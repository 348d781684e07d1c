#include "engine/training/backup.hpp"

#include <cstdint>
#include <format>

#include "engine/training/verification.hpp"
#include "store/backup.hpp"
#include "store/open.hpp"
#include "store/outbox.hpp"
#include "store/schema.hpp"

namespace chaff::training {
namespace {

std::int64_t count_unsent_changes(const std::string& store_path) {
  try {
    const auto database = store::open_for_reading(store_path);
    return store::read_membership(*database) ? store::get_outbox_size(*database) : 0;
  } catch (const Error&) {
    return 0;  // A missing or corrupt store must not prevent a restore.
  }
}

// Replaces the remedies in the error, which apply to a store in use.
Totals verify_backup(store::Database& database, pipeline::Observer& observer) {
  try {
    return verify_database(database, observer);
  } catch (const store::CorruptionError&) {
    throw database.make_corruption_error(
        "it failed verification, so nothing was changed; use another backup");
  }
}

}  // namespace

Totals backup_store(const std::string& store_path, const std::string& backup_path,
                    pipeline::Observer& observer) {
  Totals totals;
  store::write_backup(
      *store::open_for_reading(store_path), backup_path, [&](store::Database& backup_database) {
        try {
          totals = verify_database(backup_database, observer);
        } catch (const store::CorruptionError&) {
          verify_store(store_path, observer);  // Reports the error with the store's path.
          throw;
        }
      });
  return totals;
}

Totals restore_store(const std::string& store_path, const std::string& backup_path,
                     pipeline::Observer& observer) {
  if (!store::path_exists(backup_path)) throw make_file_error(backup_path);
  const auto backup_database = store::open_for_reading(backup_path);
  const store::Transaction snapshot(*backup_database, store::Access::read);
  if (store::is_export(*backup_database))
    throw Error(ErrorKind::invalid_data, backup_path,
                "is an export, which has no training set to restore");
  Totals totals = verify_backup(*backup_database, observer);
  if (const std::int64_t unsent_count = count_unsent_changes(store_path); unsent_count > 0) {
    throw Error(ErrorKind::temporary,
                std::format("{}: has {} changes that its cluster does not have yet; "
                            "let chaffd send them, or run \"chaff leave\"",
                            store_path, unsent_count));
  }
  if (const std::string renamed_path = store::replace_store(store_path, *backup_database);
      !renamed_path.empty()) {
    observer.on_warning(
        std::format("{}: could not be opened, and was renamed to {}", store_path, renamed_path));
  }
  return totals;
}

}  // namespace chaff::training
