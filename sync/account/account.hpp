#pragma once

// Filters one IMAP account in sync cycles, and learns from the user's moves and flags.
//
// A cycle refreshes the folder state, learns from the changes, and then classifies new mail, so
// that a correction applies to the next message. It runs in batches and saves after each, so it can
// be interrupted at any point. No message is moved until the first cycle has completed.
//
// Known limits: only the inbox is filtered. A message that the user moves there before any cycle
// has seen it in another folder can be mistaken for new mail; see new_messages.hpp.

#include "base/io/file.hpp"
#include "sync/account/batch.hpp"

namespace chaff::account {

class Account {
 public:
  /// Throws if another process is filtering this account with this store.
  Account(AccountOptions options, Listener& listener);

  SyncCycleReport run_sync_cycle(imap::Client& client, ScanDepth scan_depth);
  /// Waits up to `timeout` for the inbox to change. Returns the scan depth that the next cycle
  /// needs.
  ScanDepth wait_for_inbox_change(imap::Client& client, std::chrono::seconds timeout);

  /// Makes the next cycle retry the messages that the server failed to return.
  void retry_failed_downloads() { downloader_.reset_failures(); }

 private:
  std::int64_t load_state_and_limit();
  FolderList list_folders(imap::Client& client);
  bool process_batch(SyncContext& context, CycleProgress& progress);

  AccountOptions options_;
  Listener& listener_;
  std::optional<File> lock_;
  Downloader downloader_;
  std::optional<store::ImapState> state_;
  std::uint32_t inbox_id_ = 0;
  /// Number of consecutive waits that ended early although no change was then found.
  int spurious_wakeup_count_ = 0;
};

}  // namespace chaff::account
