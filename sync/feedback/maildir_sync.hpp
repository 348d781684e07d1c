#pragma once

#include <string>
#include <vector>

#include "mail/mailbox/folder_role.hpp"
#include "sync/feedback/sync_pass.hpp"

namespace chaff::feedback {

struct SyncOptions {
  std::string root;
  std::vector<mailbox::RoleSetting> roles;
  SyncPassOptions pass_options;
  /// Finding suspected mislabels requires a second listing, so it is optional.
  bool should_report_mislabels = false;
  unsigned thread_count = 1;
  /// Whether this is one of many users' Maildirs. If so, an empty Maildir or a missing configured
  /// folder is not an error.
  bool is_multiuser = false;
};

struct FolderSummary {
  std::string name;
  std::optional<Label> role;
  std::int64_t message_count = 0;
  /// These three counts are set only in a dry run.
  std::int64_t learn_count = 0;
  std::int64_t correction_count = 0;
  std::int64_t waiting_count = 0;
};

struct SyncReport : SyncPassReport {
  std::vector<FolderSummary> folders;
};

/// Trains on the folders and flags of the messages in a Maildir, in one transaction. It opens only
/// files that are new since the last run, and never modifies a file.
SyncReport sync_maildir(const training::StoreOptions& store_options, const SyncOptions& options,
                        pipeline::Observer& observer);

}  // namespace chaff::feedback
