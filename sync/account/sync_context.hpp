#pragma once

// Options, callbacks and state shared by the steps of a sync cycle.

#include <functional>
#include <string>
#include <vector>

#include "store/imap_state.hpp"
#include "sync/account/downloader.hpp"
#include "sync/feedback/sync_pass.hpp"

namespace chaff::account {

struct AccountOptions {
  /// Identifies the account in the store.
  std::string name;
  /// The account owner's email address, if known.
  std::string user;
  training::StoreOptions store;
  feedback::SyncPassOptions pass_options;
  std::vector<mailbox::RoleSetting> roles;

  bool restore_ham = false;
  unsigned job_count = 1;
};

struct MessageMove {
  std::string source;
  std::string destination;
  inference::ClassificationResult result;
  mail::MessageSummary summary;
};

struct SyncCycleReport : feedback::SyncPassReport {
  bool was_first_run = false;
};

/// Receives the progress and results of a sync cycle.
class Listener : public pipeline::Observer {
 public:
  /// Called only in a first run or a dry run.
  virtual void on_folders_refreshed(const FolderList& folders, const store::ImapState& state) = 0;
  virtual void on_download_progress(std::size_t done_count, std::size_t total_count) = 0;
  /// In a dry run, called for each move that would be made.
  virtual void on_message_moved(const MessageMove& move) = 0;
};

struct SyncContext {
  const AccountOptions& options;
  Listener& listener;
  imap::Client& client;
  Downloader& downloader;
  store::ImapState& state;
  FolderList folders;

  /// Writes `state` to the store, and calls `extra_writes` in the same transaction.
  void save_state(const std::function<void(training::Trainer&)>& extra_writes = {}) const;
  /// Returns whether the filter moves mail out of `folder`.
  [[nodiscard]] bool is_filtered(const Folder& folder) const {
    return (folder.is_inbox && folder.role != Label::spam) ||
           (folder.is_junk && options.restore_ham);
  }
};

}  // namespace chaff::account
