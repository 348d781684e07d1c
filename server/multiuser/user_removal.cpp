#include "server/multiuser/user_removal.hpp"

#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <vector>

#include "engine/training/replication.hpp"
#include "engine/training/trainer.hpp"
#include "server/multiuser/user_stores.hpp"
#include "store/aggregated_records.hpp"
#include "store/backup.hpp"
#include "store/outbox.hpp"
#include "store/row_checksums.hpp"

namespace chaff::multiuser {
namespace {

std::int64_t remove_aggregated_records(const training::StoreOptions& site_options,
                                       std::span<const std::uint64_t> message_digests,
                                       pipeline::Observer& observer) {
  if (!store::open_if_exists(site_options.path)) return 0;
  training::Trainer trainer(site_options, store::IfMissing::fail, observer);
  std::int64_t removed_count = 0;
  const std::vector<std::uint64_t> previous_digests =
      store::read_aggregated_digests(trainer.get_transaction().get_database());
  std::set<std::uint64_t> aggregated_digests(previous_digests.begin(), previous_digests.end());
  for (const std::uint64_t message_digest : message_digests) {
    if (aggregated_digests.erase(message_digest) > 0 &&
        trainer.remove_unverified_record(message_digest))
      ++removed_count;
  }
  store::write_aggregated_digests(trainer.get_transaction().get_database(),
                                  {aggregated_digests.begin(), aggregated_digests.end()});
  trainer.commit();
  return removed_count;
}

bool has_joined_cluster(store::Database& database) {
  return store::read_membership(database) || store::read_former_membership(database);
}

std::vector<std::uint64_t> read_user_digests(const std::string& path) {
  try {
    const auto database = store::open_if_exists(path);
    return database ? store::salvage_message_digests(*database) : std::vector<std::uint64_t>();
  } catch (const store::CorruptionError&) {
    return {};  // `remove_user` reports it when it opens the store for writing.
  }
}

// Without this check, a mistyped path would leave records that nothing identifies as the user's.
void require_site_store(const std::string& site_store_path, const std::string& users_directory) {
  if (store::open_if_exists(site_store_path)) return;
  for (const std::string& key : list_user_keys(users_directory)) {
    try {
      if (!has_synced_maildir(get_user_store_path(users_directory, key))) continue;
    } catch (const Error&) {
      continue;
    }
    throw Error(ErrorKind::not_found, site_store_path,
                "there is no site store, although sync-all has run; correct --db, or run sync-all "
                "to create it");
  }
}

void delete_store_files(const std::string& path) {
  for (const char* suffix : {"", "-wal", "-shm"}) std::filesystem::remove(path + suffix);
}

// Returns whether the erasure was enqueued for a cluster.
bool erase_user_store(const training::StoreOptions& options, bool is_site_in_cluster,
                      pipeline::Observer& observer) {
  training::Trainer trainer(options, store::IfMissing::create, observer);
  store::Database& database = trainer.get_transaction().get_database();
  const bool has_joined = has_joined_cluster(database);
  const store::EraseChange erasure{store::get_time_microseconds()};
  training::apply_change(trainer.get_transaction(), erasure);
  // Other servers may have this user even if this store was created outside the cluster.
  if (!has_joined && is_site_in_cluster) store::leave_cluster(database);
  if (has_joined || is_site_in_cluster) store::enqueue_change(database, erasure);
  trainer.commit();
  return has_joined || is_site_in_cluster;
}

}  // namespace

RemovalReport remove_user(const training::StoreOptions& site_options,
                          const std::string& user_store_path, pipeline::Observer& observer) {
  require_site_store(site_options.path, std::filesystem::path(user_store_path).parent_path());
  const std::vector<std::uint64_t> message_digests = read_user_digests(user_store_path);
  // Updates the site store first, because only the user store identifies this user's records.
  RemovalReport report{std::ssize(message_digests),
                       remove_aggregated_records(site_options, message_digests, observer)};
  if (report.site_record_count > 0) store::compact_store(site_options.path);
  const auto site_database = store::open_if_exists(site_options.path);
  const bool is_site_in_cluster = site_database && has_joined_cluster(*site_database);
  try {
    report.is_in_cluster = erase_user_store({user_store_path}, is_site_in_cluster, observer);
    if (report.is_in_cluster) store::compact_store(user_store_path);
  } catch (const store::CorruptionError&) {
    observer.on_warning(user_store_path +
                        ": deleted a corrupt user store; the next sync-all withdraws any of its "
                        "records that remain in the site store");
    delete_store_files(user_store_path);
    report.is_in_cluster =
        is_site_in_cluster &&
        erase_user_store(
            {.path = user_store_path, .model = training::resolve_training_model(site_options)},
            true, observer);
  }
  if (!report.is_in_cluster) delete_store_files(user_store_path);
  return report;
}

}  // namespace chaff::multiuser
