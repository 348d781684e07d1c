#include "server/cluster/replica.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/training/replication.hpp"
#include "engine/training/trainer.hpp"
#include "store/backup.hpp"

namespace chaff::cluster {
namespace {

using store::ClusterMembership;

// A long training run on one store must not block the replication of the others.
constexpr std::chrono::milliseconds kBusyTimeout{200};

struct ReplicaState {
  std::optional<ClusterMembership> membership;
  std::optional<ClusterMembership> former_membership;
  std::vector<store::ChangeRow> outbox;  // The first page only.
  std::int64_t outbox_size = 0;
};

ReplicaState read_replica_state(const std::string& path) {
  const auto database = store::open_if_exists(path);
  if (!database) return {};
  const store::Transaction snapshot(*database, store::Access::read);
  return {store::read_membership(*database), store::read_former_membership(*database),
          store::read_outbox(*database, ClusterTrainingSet::kMaxPageChanges,
                             ClusterTrainingSet::kMaxPageBytes),
          store::get_outbox_size(*database)};
}

training::StoreOptions make_store_options(const ClusterTrainingSet& training_set,
                                          const std::string& path) {
  return {.path = path, .model = training_set.get_model(), .busy_timeout = kBusyTimeout};
}

// `valid_membership` is the position at which the store left, if the cluster still has its last
// batch.
void join_cluster(const ClusterTrainingSet& training_set, const std::string& path,
                  const std::optional<ClusterMembership>& valid_membership,
                  pipeline::Observer& observer) {
  training::Trainer trainer(make_store_options(training_set, path), store::IfMissing::create,
                            observer);
  store::Database& database = trainer.get_transaction().get_database();
  const bool is_resuming =
      valid_membership && valid_membership == store::read_former_membership(database);
  const auto unsent_digests = store::read_unsent_digests(database);
  store::drop_record_changes(database);
  store::for_each_record(database, [&](const store::TrainingRecord& record) {
    if (!is_resuming || unsent_digests.contains(record.message_digest))
      enqueue_change(database, store::LearnChange{record});
  });
  for (const store::Contact& contact : store::read_all_contacts(database)) {
    if (!is_resuming && contact.can_affect_verdicts())
      enqueue_change(database, store::ContactChange{
                                   contact, contact.timestamp / std::chrono::microseconds(1)});
  }
  // The timestamp 1 is older than that of any explicitly set limit, so the cluster's limit takes
  // precedence. Joining never lowers it.
  if (const std::int64_t max_messages = trainer.get_transaction().get_max_messages();
      max_messages > training::kDefaultMaxMessages)
    enqueue_change(database, store::LimitChange{max_messages, 1});
  // Fetches from the start, because refits outside the cluster have changed the weights.
  write_membership(database, {.last_batch_id = is_resuming ? valid_membership->last_batch_id : 0});
  trainer.commit();
}

// Skips a key with a newer unsent change, which will be fetched later with its complete state.
void apply_page(training::StoreTransaction& transaction, const ChangePage& page) {
  store::Database& database = transaction.get_database();
  const auto unsent_digests = store::read_unsent_digests(database);
  for (const store::ChangeRow& change : page.changes) {
    if (!unsent_digests.contains(change.record.message_digest))
      training::apply_change(transaction, decode_change(change));
  }
  if (!page.live_keys) return;
  const auto forget_if_absent = [&](std::uint64_t key) {
    if (!unsent_digests.contains(key) && !std::ranges::binary_search(*page.live_keys, key))
      training::apply_change(transaction, store::ForgetChange{key, 0});
  };
  for (const store::TrainingRecord& record : store::read_all_records(database))
    forget_if_absent(record.message_digest);
  for (const store::Contact& contact : store::read_all_contacts(database)) {
    if (contact.can_affect_verdicts()) forget_if_absent(contact.key);
  }
}

}  // namespace

bool sync_store(ClusterTrainingSet& training_set, const std::string& owner,
                const std::string& store_path, pipeline::Observer& observer) {
  const ReplicaState initial_state = read_replica_state(store_path);
  if (!initial_state.membership || !training_set.has_last_batch(owner, *initial_state.membership)) {
    const auto& former_membership = initial_state.former_membership;
    const bool can_resume =
        former_membership && training_set.has_last_batch(owner, *former_membership);
    join_cluster(training_set, store_path, can_resume ? former_membership : std::nullopt, observer);
    return false;
  }
  ClusterMembership new_membership = *initial_state.membership;
  if (!initial_state.outbox.empty())
    training_set.send_changes(owner, initial_state.outbox, new_membership);
  // While the outbox has more pages, fetched older changes would temporarily revert them.
  const bool is_outbox_sent = std::ssize(initial_state.outbox) == initial_state.outbox_size;
  const ChangePage page =
      is_outbox_sent ? training_set.fetch_changes(owner, new_membership) : ChangePage{};
  if (initial_state.outbox.empty() && new_membership == initial_state.membership) return true;

  std::optional<training::Trainer> trainer(std::in_place,
                                           make_store_options(training_set, store_path),
                                           store::IfMissing::fail, observer);
  store::Database& database = trainer->get_transaction().get_database();
  if (read_membership(database) != initial_state.membership)
    return false;  // Restored concurrently.
  if (!initial_state.outbox.empty())
    store::clear_outbox(database, initial_state.outbox.back().record.row_id);
  apply_page(trainer->get_transaction(), page);
  write_membership(database, new_membership);
  const bool has_unsent_changes = store::get_outbox_size(database) > 0;
  trainer->commit();
  trainer.reset();
  // Free pages still contain the erased data.
  if (std::ranges::contains(page.changes, store::ChangeKind::erase, &store::ChangeRow::kind))
    store::compact_store(store_path);
  return !has_unsent_changes && new_membership.complete_sequence == new_membership.applied_sequence;
}

std::int64_t count_unsent_changes(const std::string& store_path) noexcept {
  try {
    const auto database = store::open_for_reading(store_path);
    if (store::read_membership(*database)) return store::get_outbox_size(*database);
    return store::read_state(*database).totals.get_total_messages();
  } catch (const std::exception&) {
    return 0;
  }
}

}  // namespace chaff::cluster
