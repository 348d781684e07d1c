#pragma once

// The labels in a Google Takeout mbox.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mail/mailbox/folder_role.hpp"

namespace chaff::mailbox {

/// Returns the Gmail labels of `message`, which starts with its mbox separator. Returns nullopt
/// unless the separator and the first field are Google's. A label field further down is ignored,
/// because the sender may have written it.
std::optional<std::vector<std::string>> parse_takeout_labels(std::string_view message);

/// Combines the roles of a message's `labels`, each interpreted as a folder name. Returns ham,
/// sent, spam or excluded.
MailRole get_takeout_role(const std::vector<std::string>& labels,
                          const std::vector<RoleSetting>& settings);

}  // namespace chaff::mailbox
