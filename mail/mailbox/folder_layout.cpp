#include "mail/mailbox/folder_layout.hpp"

#include <algorithm>
#include <filesystem>

#include "base/common/ascii.hpp"
#include "mail/mailbox/folder_role.hpp"

namespace chaff::mailbox {
namespace {

bool is_folder_storage_name(std::string_view name) {
  return name == "cur" || name == "new" || name == "mbox";
}

std::string_view strip_storage_suffixes(std::string_view name) {
  for (const std::string_view suffix : {".gz", ".zst", ".sbd", ".mbox", ".mbx", ".imapmbox"}) {
    if (name.size() > suffix.size() &&
        ascii::iequals(name.substr(name.size() - suffix.size()), suffix))
      name.remove_suffix(suffix.size());
  }
  // Thunderbird stores a folder as "Trash-1" if the file "Trash" exists.
  if (name.size() > 2 && name[name.size() - 2] == '-' && ascii::is_digit(name.back())) {
    const std::string_view stem = name.substr(0, name.size() - 2);
    if (get_mail_role({.name_parts = split_folder_name(stem)}, {}) != MailRole::unspecified)
      return stem;
  }
  return name;
}

}  // namespace

MailFolder make_child_folder(MailFolder parent, std::string_view entry_name) {
  const std::string_view name = strip_storage_suffixes(entry_name);
  if (!is_folder_storage_name(name)) parent.name_parts.append_range(split_folder_name(name));
  return parent;
}

MailFolder make_source_folder(const std::string& path) {
  std::filesystem::path normal_path = std::filesystem::absolute(path).lexically_normal();
  if (!normal_path.has_filename()) normal_path = normal_path.parent_path();
  const MailFolder folder = make_child_folder({}, normal_path.filename().string());
  return folder.name_parts.empty()
             ? make_child_folder({}, normal_path.parent_path().filename().string())
             : folder;
}

bool is_apple_folder(std::string_view directory) {
  if (directory.ends_with('/')) directory.remove_suffix(1);
  return directory.ends_with(".mbox") || directory.ends_with(".imapmbox");
}

bool is_folder_directory(const std::string& directory, std::span<const DirectoryEntry> entries) {
  const auto is_mh_message = [](const DirectoryEntry& entry) {
    return entry.type == EntryType::file && std::ranges::all_of(entry.name, ascii::is_digit);
  };
  // An Apple Mail export has the subfolders of NAME.mbox in NAME.
  return directory.ends_with(".sbd") || directory.ends_with(".sbd/") ||
         is_apple_folder(directory) || is_maildir(directory) || is_directory(directory + ".mbox") ||
         std::ranges::any_of(entries, is_mh_message);
}

}  // namespace chaff::mailbox
