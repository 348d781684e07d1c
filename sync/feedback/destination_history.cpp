#include "sync/feedback/destination_history.hpp"

#include <algorithm>
#include <string>

#include "store/events.hpp"
#include "store/sync_state.hpp"

namespace chaff::feedback {

boost::unordered_flat_set<std::uint64_t> read_folder_history(
    store::Database& database, std::span<const std::uint32_t> folder_ids) {
  boost::unordered_flat_set<std::uint64_t> message_digests;
  const auto add_digests = [&](const auto& records) {
    for (const auto& record : records) {
      if (std::ranges::contains(folder_ids, record.folder_id))
        message_digests.insert(record.message_digest);
    }
  };
  const store::Transaction snapshot(database, store::Access::read);
  add_digests(store::read_events(database, store::EventKind::move_completed));
  add_digests(store::read_events(database, store::EventKind::seen_in_destination));
  for (const std::string& mailbox_name : store::list_synced_mailboxes(database)) {
    const store::SyncState state = store::read_sync_state(database, mailbox_name);
    if (std::ranges::find_first_of(state.folder_ids, folder_ids) == state.folder_ids.end())
      continue;
    add_digests(state.entries);
    for (const store::SyncEntry& entry : state.entries) {
      if (entry.junk_exit != store::JunkExit::none) message_digests.insert(entry.message_digest);
    }
  }
  return message_digests;
}

}  // namespace chaff::feedback
