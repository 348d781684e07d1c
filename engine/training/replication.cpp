#include "engine/training/replication.hpp"

#include <chrono>
#include <format>
#include <variant>

#include "engine/training/trainer.hpp"
#include "store/outbox.hpp"

namespace chaff::training {
namespace {

struct ChangeApplier {
  StoreTransaction& transaction;
  store::Database& database = transaction.get_database();

  void operator()(const store::LearnChange& change) const {
    const auto old_record = store::find_record(database, change.record.message_digest);
    if (old_record &&
        store::read_serialized_features(database, *old_record) == change.serialized_features &&
        old_record->label == change.record.label)
      return (*this)(store::WeightChange{change.record});
    Features features;
    if (!store::deserialize_features(change.serialized_features, features)) {
      throw Error(ErrorKind::invalid_data, database.get_path(),
                  std::format("the features of record {:016x} from the cluster are malformed",
                              change.record.message_digest));
    }
    if (old_record) transaction.remove_record(*old_record);
    transaction.insert_record(change.record, features);
  }

  void operator()(const store::WeightChange& change) const {
    const auto old_record = store::find_record(database, change.record.message_digest);
    if (!old_record || old_record->label != change.record.label) return;
    store::TrainingRecord new_record = change.record;
    new_record.row_id = old_record->row_id;
    transaction.replace_record(*old_record, new_record);
  }

  void operator()(const store::ForgetChange& change) const {
    if (const auto record = store::find_record(database, change.key))
      return transaction.remove_record(*record);
    transaction.get_address_book().apply_remote_contact({change.key});
  }

  void operator()(const store::LimitChange& change) const {
    transaction.apply_message_limit(change.max_messages);
  }

  void operator()(const store::ContactChange& change) const {
    transaction.get_address_book().apply_remote_contact(change.contact);
  }

  void operator()(const store::EraseChange& change) const {
    for (const store::TrainingRecord& record : store::read_all_records(database)) {
      if (record.timestamp < change.timestamp) transaction.remove_record(record);
    }
    for (const store::Contact& contact : store::read_all_contacts(database)) {
      if (contact.timestamp <= std::chrono::microseconds(change.timestamp))
        transaction.get_address_book().apply_remote_contact({contact.key});
    }
    store::erase_history(database);
  }
};

}  // namespace

void apply_change(StoreTransaction& transaction, const store::Change& change) {
  std::visit(ChangeApplier{transaction}, change);
}

bool leave_cluster(StoreOptions store_options) {
  const auto database = store::open_if_exists(store_options.path);
  if (!database || !store::read_membership(*database)) return false;
  store_options.should_leave_cluster = true;
  pipeline::Observer null_observer;
  Trainer(store_options, store::IfMissing::fail, null_observer).commit();
  return true;
}

}  // namespace chaff::training
