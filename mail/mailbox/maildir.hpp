#pragma once

// Maildir folders, file names and flags. No function here opens a message.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/common/error.hpp"

namespace chaff::mailbox {

/// A message's file name, "UNIQUE:2,FLAGS". Only the flags change while it stays in its folder.
struct MaildirName {
  explicit MaildirName(std::string_view file_name);

  [[nodiscard]] bool has_flag(char flag) const { return flags.contains(flag); }

  std::string_view unique_name;
  std::string_view flags;
};

/// Returns the Maildir whose "cur" or "new" directory contains `file_path`; empty if there is none.
std::string find_parent_maildir(const std::string& file_path);

struct MailFolder {
  std::string path;  // Empty for a folder on an IMAP server.
  /// The components of the display name, such as {"Lists", "Garden"}. Empty for the root.
  std::vector<std::string> name_parts;
  /// Number of leading `name_parts` that contain only folders, such as a per-account directory.
  std::size_t container_depth = 0;
  std::string root;  // The directory where the search started.
};

/// Returns every Maildir at or below `root`, in Maildir++ or nested layout.
std::vector<MailFolder> find_maildirs(const std::string& root,
                                      const std::function<void(const Error&)>& on_error);

/// Decodes modified UTF-7, in which IMAP servers store folder names (RFC 3501 section 5.1.3).
std::string decode_folder_name(std::string_view part);

/// Splits `directory_name` into the components of a folder name: ".Lists.Garden" has two.
std::vector<std::string> split_folder_name(std::string_view directory_name);

}  // namespace chaff::mailbox
