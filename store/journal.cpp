#include "store/journal.hpp"

namespace chaff::store {

Journal::Journal(Database& database)
    : database_(database),
      is_cluster_member_(read_membership(database).has_value()),
      is_former_member_(read_former_membership(database).has_value()) {}

void Journal::record_change(const Change& change) {
  if (is_cluster_member_) enqueue_change(database_, change);
  if (is_former_member_) enqueue_change_for_rejoin(database_, change);
}

void Journal::compact_outbox() {
  if (is_cluster_member_ || is_former_member_) drop_superseded_changes(database_);
}

void Journal::stop_replication() {
  if (!is_cluster_member_) return;
  leave_cluster(database_);
  is_cluster_member_ = false;
  is_former_member_ = true;
}

}  // namespace chaff::store
