#pragma once

// Derives mail folders' names from the files and directories that store them.

#include <span>
#include <string>
#include <string_view>

#include "mail/mailbox/directory.hpp"
#include "mail/mailbox/maildir.hpp"

namespace chaff::mailbox {

/// Returns the folder that the file or directory `entry_name` stores within `parent`. Removes
/// suffixes such as ".sbd", ".mbox" and ".gz". For "cur", "new" and "mbox", returns `parent`.
MailFolder make_child_folder(MailFolder parent, std::string_view entry_name);

/// Returns the folder that `path` stores, judging only by the end of `path`.
MailFolder make_source_folder(const std::string& path);

/// Whether `directory` is an Apple Mail folder, NAME.mbox.
bool is_apple_folder(std::string_view directory);

/// Whether `directory`, which has `entries`, belongs to a mail folder. Otherwise it is a container,
/// such as a profile or an account.
bool is_folder_directory(const std::string& directory, std::span<const DirectoryEntry> entries);

}  // namespace chaff::mailbox
