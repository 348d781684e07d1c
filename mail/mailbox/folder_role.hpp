#pragma once

// The label that a message's folder or keywords imply.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/types/label.hpp"
#include "mail/mailbox/keywords.hpp"
#include "mail/mailbox/maildir.hpp"

namespace chaff::mailbox {

/// A user-configured role for a folder and its subfolders. An empty `label` means neither class.
struct RoleSetting {
  std::string folder_name;  // "Lists/Garden" or ".Lists.Garden", in any letter case.
  std::optional<Label> label;
};

bool is_applicable_to(const RoleSetting& setting, const MailFolder& folder);

/// The most specific of `settings` takes precedence. By default, Junk is spam; Trash, Drafts and
/// Unsure have no label; and all other folders are ham.
std::optional<Label> get_folder_role(const MailFolder& folder,
                                     const std::vector<RoleSetting>& settings);

/// What a folder's name states about its messages, in more detail than a label.
enum class MailRole : std::uint8_t {
  unspecified,  // Such as "Archive" or "2024".
  ham,
  sent,
  spam,
  suspect,   // Possibly spam, such as "Unsure", "Old junk" or "Lists/Spam".
  excluded,  // Trash, Drafts or an ignored folder.
};

/// Returns the role that `settings` assign to `folder`. A setting may omit leading containers.
std::optional<MailRole> find_configured_role(MailFolder folder,
                                             const std::vector<RoleSetting>& settings);

/// Returns the configured role of `folder`, or else the role that its name implies.
MailRole get_mail_role(const MailFolder& folder, const std::vector<RoleSetting>& settings);

/// Parses a display name whose components are separated by "/" or ".".
MailFolder parse_folder_name(std::string_view name);

bool is_inbox(const MailFolder& folder);
bool is_sent_folder(const MailFolder& folder);

struct JunkKeywords {
  /// Set if exactly one of Junk and NotJunk is present (RFC 9051 section 2.3.2).
  std::optional<Label> label;
  /// Whether a client's own filter has moved the message, as FairEmail's $Classified says.
  bool was_moved_by_client_filter = false;
  bool has_both = false;
};

JunkKeywords parse_junk_keywords(std::span<const std::string_view> keywords);
JunkKeywords parse_junk_keywords(const MaildirName& name, const KeywordTable& keywords);

/// Returns a name such as "Lists/Garden", or "INBOX" for the root.
std::string get_display_name(const MailFolder& folder);

}  // namespace chaff::mailbox
