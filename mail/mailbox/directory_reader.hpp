#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "mail/mailbox/item.hpp"
#include "mail/mailbox/mail_file.hpp"
#include "mail/mailbox/maildir.hpp"

namespace chaff::mailbox {

struct FoundFile {
  const std::string& path;
  FileOrigin origin;
  const MailFolder& message_folder;  // The folder of the file, if it is one message.
  const MailFolder& parent_folder;   // The parent folder of the file, if it is an mbox.
};

using MailFileVisitor = std::function<void(const FoundFile&)>;

/// Calls `visitor` for each file under `path` that may contain mail: Maildirs in any layout, MH
/// folders, mboxes and message files. Reports other files and errors to `receiver`. A directory
/// that is reachable through several links is read once. `root` is the mail folder of `path`
/// itself.
void for_each_mail_file(const std::string& path, const MailFolder& root, Receiver& receiver,
                        const MailFileVisitor& visitor);

/// Passes all mail under `path` to `receiver`, without labels.
void read_mail_directory(const std::string& path, Receiver& receiver);

/// Returns the total size of the files that `read_mail_directory` would read, for a progress bar.
std::uint64_t compute_mail_directory_size(const std::string& path);

}  // namespace chaff::mailbox
