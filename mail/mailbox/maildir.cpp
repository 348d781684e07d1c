#include "mail/mailbox/maildir.hpp"

#include <filesystem>

#include "base/common/ascii.hpp"
#include "mail/mailbox/directory.hpp"
#include "mail/mailbox/index_files.hpp"
#include "mail/mailbox/tree_walker.hpp"
#include "mail/message/charset.hpp"

namespace chaff::mailbox {
namespace {

struct MaildirSearch {
  TreeWalker tree_walker;
  std::vector<MailFolder> folders;

  void scan_folder(const MailFolder& folder) {
    tree_walker.visit_directory(folder.path, [&](const std::vector<DirectoryEntry>& entries) {
      process_entries(folder, entries);
    });
  }

  void process_entries(const MailFolder& folder, const std::vector<DirectoryEntry>& entries) {
    const bool is_mail_folder = is_maildir(folder.path);
    if (is_mail_folder) folders.push_back(folder);
    for (const auto& [name, type] : entries) {
      const bool is_maildir_subdirectory =
          is_mail_folder && (name == "cur" || name == "new" || name == "tmp");
      if (type != EntryType::directory || is_maildir_subdirectory || is_index_directory(name))
        continue;
      MailFolder child{join_path(folder.path, name), folder.name_parts, folder.container_depth};
      const bool is_account = !is_mail_folder || name.starts_with('.');
      if (is_account && folder.container_depth + 1 == folder.name_parts.size())
        ++child.container_depth;
      child.root = folder.root;
      for (std::string& part : split_folder_name(name)) child.name_parts.push_back(std::move(part));
      scan_folder(child);
    }
  }
};

}  // namespace

MaildirName::MaildirName(std::string_view file_name) : unique_name(file_name) {
  // On file systems that forbid ":", the separator is "!" or ";".
  const std::size_t offset = file_name.rfind("2,");
  if (offset == ascii::npos || offset == 0 ||
      !std::string_view(":!;").contains(file_name.substr(offset - 1, 1)))
    return;
  unique_name = file_name.substr(0, offset - 1);
  flags = file_name.substr(offset + 2);
}

std::string find_parent_maildir(const std::string& file_path) {
  const std::filesystem::path parent_directory =
      std::filesystem::absolute(file_path).lexically_normal().parent_path();
  const bool is_cur_or_new =
      parent_directory.filename() == "cur" || parent_directory.filename() == "new";
  return is_cur_or_new && is_maildir(parent_directory.parent_path())
             ? parent_directory.parent_path()
             : "";
}

std::vector<MailFolder> find_maildirs(const std::string& root,
                                      const std::function<void(const Error&)>& on_error) {
  MaildirSearch search{TreeWalker(on_error)};
  search.scan_folder({.path = root, .root = root});
  return std::move(search.folders);
}

std::string decode_folder_name(std::string_view part) {
  const bool is_encoded =
      ascii::is_all_ascii(part) && part.find('-', part.find('&')) != ascii::npos;
  return is_encoded ? mail::to_utf8(std::string(part), "IMAP-mailbox-name") : std::string(part);
}

std::vector<std::string> split_folder_name(std::string_view directory_name) {
  std::vector<std::string> parts;
  // mbsync's flat layout has "INBOX.Junk" and "[Gmail].Spam", with no leading dot.
  const bool is_dot_separated = directory_name.starts_with('.') ||
                                directory_name.starts_with('[') ||
                                ascii::istarts_with(directory_name, "INBOX.");
  while (!directory_name.empty()) {
    const std::string_view part =
        ascii::consume_until(directory_name, is_dot_separated ? '.' : '/');
    if (!part.empty()) parts.push_back(decode_folder_name(part));
  }
  return parts;
}

}  // namespace chaff::mailbox
