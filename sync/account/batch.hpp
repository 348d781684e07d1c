#pragma once

// One sync pass over a bounded number of an account's messages: the IMAP counterpart of `chaff
// sync` on a Maildir.

#include <boost/unordered/unordered_flat_set.hpp>

#include "sync/account/folder_refresh.hpp"
#include "sync/account/sync_context.hpp"

namespace chaff::account {

/// A newly delivered message, which is excluded from the sync pass until it has been classified.
struct NewMessage {
  const Folder* folder = nullptr;
  store::ImapMessage message;
  std::uint64_t message_digest = 0;
  std::int64_t arrival_time = 0;
};

/// State carried between the batches of one sync cycle.
struct CycleProgress {
  ScanDepth scan_depth = ScanDepth::incremental;
  std::size_t batch_size = 0;
  boost::unordered_flat_set<std::uint64_t> synced_keys;  // See `make_message_key`.
  boost::unordered_flat_set<std::uint64_t> classified_keys;
  feedback::SyncPassReport report;
};

struct BatchResult {
  std::vector<NewMessage> new_messages;
  /// By ID of each filtered folder, the first UID that is deferred to a later batch.
  std::map<std::uint32_t, imap::Uid> first_unclassified_uids;
  bool has_read_any = false;
  bool is_complete = false;
};

/// Learns from the next batch. If the connection fails, the messages already downloaded are still
/// learned.
BatchResult sync_batch(SyncContext& context, CycleProgress& progress);

}  // namespace chaff::account
