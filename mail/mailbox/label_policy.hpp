#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "mail/mailbox/folder_role.hpp"

namespace chaff::mailbox {

/// Which messages of a source are read, given their folders or Takeout labels, and with what label.
struct LabelPolicy {
  /// Messages whose role contradicts this label are skipped. If it is unset, all are read.
  std::optional<Label> label;
  bool is_sent = false;
  /// Whether each message gets the label of its role. `label` is then only the default.
  bool is_automatic = false;
  bool should_skip_sent = false;
  std::vector<RoleSetting> roles;
};

/// The numbers of messages read from one source.
struct LabelSummary {
  std::int64_t spam_count = 0;
  std::int64_t ham_count = 0;  // Excludes sent mail.
  std::int64_t sent_count = 0;
  std::int64_t skipped_count = 0;  // Only those skipped for their role.
  /// Messages in Takeout form whose labels were ignored, because their mbox is not a Takeout.
  std::int64_t ignored_takeout_count = 0;
  bool has_takeout = false;
  bool has_spam = false;  // Whether any message has the role spam, even if it was skipped.
};

}  // namespace chaff::mailbox
