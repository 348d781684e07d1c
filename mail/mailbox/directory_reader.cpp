#include "mail/mailbox/directory_reader.hpp"

#include <algorithm>
#include <functional>

#include "base/common/ascii.hpp"
#include "mail/mailbox/directory.hpp"
#include "mail/mailbox/folder_layout.hpp"
#include "mail/mailbox/index_files.hpp"
#include "mail/mailbox/mail_file.hpp"
#include "mail/mailbox/maildir.hpp"
#include "mail/mailbox/mbox.hpp"
#include "mail/mailbox/tree_walker.hpp"

namespace chaff::mailbox {
namespace {

constexpr std::string_view kIndexFileReason = "a mail program's metadata file";

bool has_entry(const std::vector<DirectoryEntry>& entries, std::string_view name, EntryType type) {
  return std::ranges::any_of(entries, [name, type](const DirectoryEntry& entry) {
    return entry.type == type && entry.name == name;
  });
}

bool is_thunderbird_profile(const std::vector<DirectoryEntry>& entries) {
  return has_entry(entries, "prefs.js", EntryType::file) &&
         (has_entry(entries, "Mail", EntryType::directory) ||
          has_entry(entries, "ImapMail", EntryType::directory));
}

// A user's mbox may have the same name as a server's index file.
bool is_named_mbox(const std::string& path, std::string_view name) {
  try {
    return ascii::is_alnum(name.front()) && is_mbox(Input::open(path).peek(1));
  } catch (const Error&) {
    return false;
  }
}

class MailFinder {
 public:
  MailFinder(const MailFileVisitor& visitor, Receiver& receiver)
      : visitor_(visitor), receiver_(receiver) {}

  void scan_tree(const std::string& path, const MailFolder& root) {
    scan_directory({.path = path,
                    .folder = root,
                    .is_root = true,
                    .is_message_directory = !find_parent_maildir(join_path(path, "file")).empty()});
  }

 private:
  struct Directory {
    std::string path;
    MailFolder folder;
    bool is_root = false;
    bool is_message_directory = false;
    bool is_in_apple_folder = false;
  };

  void scan_directory(const Directory& directory) {
    tree_walker_.visit_directory(directory.path, [&](const std::vector<DirectoryEntry>& entries) {
      process_entries(directory, entries);
    });
  }

  // Returns the folder that the subfolders of `directory` are named relative to.
  static MailFolder make_parent_folder(const Directory& directory,
                                       const std::vector<DirectoryEntry>& entries) {
    MailFolder folder = directory.folder;
    if (directory.is_message_directory || folder.name_parts.empty()) return folder;
    const bool is_folder = is_folder_directory(directory.path, entries);
    // A directory named "spam" may contain a whole corpus or export.
    if (directory.is_root && !is_folder) return {};
    // A Maildir++ directory is both the inbox and the account.
    const auto is_maildir_subfolder = [](const DirectoryEntry& entry) {
      return entry.type == EntryType::directory && entry.name.starts_with('.') &&
             !is_index_directory(entry.name);
    };
    if (folder.container_depth + 1 == folder.name_parts.size() &&
        (!is_folder || std::ranges::any_of(entries, is_maildir_subfolder)))
      ++folder.container_depth;
    return folder;
  }

  void process_entries(const Directory& directory, const std::vector<DirectoryEntry>& entries) {
    const bool is_maildir_root = is_maildir(directory.path);
    const bool has_apple_messages = has_entry(entries, "Messages", EntryType::directory);
    const bool is_in_apple_folder = directory.is_in_apple_folder || is_apple_folder(directory.path);
    const bool is_profile = is_thunderbird_profile(entries);
    const MailFolder parent_folder = make_parent_folder(directory, entries);
    for (const auto& [name, type] : entries) {
      const std::string path = join_path(directory.path, name);
      const bool is_metadata_directory =
          type == EntryType::directory &&
          (is_index_directory(name) || (has_apple_messages && name == "Attachments"));
      if (type == EntryType::special) {
        receiver_.on_skipped(path, "a pipe, socket or device");
      } else if (is_metadata_directory || (is_profile && name != "Mail" && name != "ImapMail")) {
        receiver_.on_skipped(path, kIndexFileReason);
      } else if (type == EntryType::file) {
        process_file(directory, parent_folder, path, name);
      } else if (!is_maildir_root || name != "tmp") {  // Mail in "tmp" is not delivered yet.
        // Apple Mail distributes one folder's messages over directories such as "Data/1/Messages".
        const bool is_same_folder = is_in_apple_folder && !is_apple_folder(name);
        scan_directory(
            {.path = path,
             .folder = is_same_folder ? parent_folder : make_child_folder(parent_folder, name),
             .is_message_directory = is_maildir_root && (name == "cur" || name == "new"),
             .is_in_apple_folder = is_in_apple_folder});
      }
    }
  }

  void process_file(const Directory& directory, const MailFolder& parent_folder,
                    const std::string& path, std::string_view name) {
    const bool is_index = directory.is_message_directory
                              ? name.starts_with('.')
                              : is_index_file(name) && !is_named_mbox(path, name);
    if (is_index) return receiver_.on_skipped(path, kIndexFileReason);
    visitor_({path,
              directory.is_message_directory ? FileOrigin::in_maildir : FileOrigin::in_directory,
              directory.folder, parent_folder});
  }

  const MailFileVisitor& visitor_;
  Receiver& receiver_;
  TreeWalker tree_walker_{[this](const Error& error) { receiver_.on_file_error(error); }};
};

}  // namespace

void for_each_mail_file(const std::string& path, const MailFolder& root, Receiver& receiver,
                        const MailFileVisitor& visitor) {
  MailFinder(visitor, receiver).scan_tree(path, root);
}

void read_mail_directory(const std::string& path, Receiver& receiver) {
  for_each_mail_file(path, {}, receiver, [&](const FoundFile& file) {
    read_mail_file(file.path, file.origin, {}, receiver);
  });
}

std::uint64_t compute_mail_directory_size(const std::string& path) {
  struct NullReceiver : Receiver {
    void on_item(const Item& /*item*/) override {}
    void on_file_error(const Error& /*error*/) override {}
    void on_skipped(std::string_view /*name*/, std::string_view /*what*/) override {}
  } null_receiver;
  std::uint64_t total_bytes = 0;
  for_each_mail_file(path, {}, null_receiver, [&total_bytes](const FoundFile& file) {
    total_bytes += get_file_size(file.path);
  });
  return total_bytes;
}

}  // namespace chaff::mailbox
