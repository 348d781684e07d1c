#pragma once

#include "store/change.hpp"
#include "store/outbox.hpp"

namespace chaff::store {

/// Receives each change to the training set, inside the transaction that makes it. Appends the
/// change to the outbox if the store belongs to a cluster or has left one, and otherwise discards
/// it.
class Journal {
 public:
  explicit Journal(Database& database);

  /// The record of a `LearnChange` must already be in the training set, with its weights. A message
  /// that is not in this store needs a `ForgetChange` too, since another server may have it.
  void record_change(const Change& change);
  void stop_replication();

  /// Removes the outbox entries that later changes to the same message supersede. Each refit adds
  /// an entry for most records, so this bounds the size of the outbox during a long outage.
  void compact_outbox();

 private:
  Database& database_;
  bool is_cluster_member_;
  bool is_former_member_;
};

}  // namespace chaff::store
