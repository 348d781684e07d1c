#include "sync/account/folders.hpp"

#include <map>

#include "base/common/hash.hpp"

namespace chaff::account {
namespace {

using imap::ListedFolder;
using FolderPath = std::vector<std::string>;

// Maps the attributes of RFC 6154 and of older servers to a canonical folder name with the same
// role.
constexpr std::array<std::pair<std::string_view, const char*>, 6> kSpecialUses{
    {{"\\junk", "Junk"},
     {"\\spam", "Junk"},
     {"\\trash", "Trash"},
     {"\\drafts", "Drafts"},
     {"\\sent", "Sent"},
     {"\\archive", "Archive"}}};

bool is_inbox_folder(const ListedFolder& folder) { return ascii::iequals(folder.name, "INBOX"); }

bool is_real_mail_folder(const ListedFolder& folder) {
  return std::ranges::none_of(
      std::array{"\\noselect", "\\nonexistent", "\\all", "\\allmail", "\\flagged", "\\starred",
                 "\\important"},
      [&](const char* attribute) { return folder.has_attribute(attribute); });
}

FolderPath split_folder_path(const ListedFolder& folder) {
  FolderPath components;
  for (std::string_view remaining = is_inbox_folder(folder) ? "" : std::string_view(folder.name);
       !remaining.empty();)
    components.push_back(
        mailbox::decode_folder_name(ascii::consume_until(remaining, folder.separator)));
  return components;
}

// If `path` is a special-use folder or is inside one, replaces that prefix with the canonical name.
FolderPath canonicalize_folder_path(FolderPath path,
                                    const std::map<FolderPath, const char*>& special_use_names) {
  for (FolderPath ancestor = path; !ancestor.empty(); ancestor.pop_back()) {
    const auto found = special_use_names.find(ancestor);
    if (found == special_use_names.end()) continue;
    path.erase(path.begin(), path.begin() + std::ssize(ancestor));
    path.insert(path.begin(), found->second);
    break;
  }
  return path;
}

}  // namespace

const Folder* FolderList::find_junk() const {
  const auto found = std::ranges::find_if(all, &Folder::is_junk);
  return found == all.end() ? nullptr : &*found;
}

FolderList assign_folder_roles(const std::string& account_name,
                               std::span<const ListedFolder> listed_folders,
                               const std::vector<mailbox::RoleSetting>& role_settings) {
  const ListedFolder inbox{"INBOX"};
  std::map<FolderPath, const ListedFolder*> folders_by_path{{FolderPath(), &inbox}};
  std::map<FolderPath, const char*> special_use_names;
  for (const ListedFolder& folder : listed_folders) {
    if (!is_real_mail_folder(folder)) continue;
    folders_by_path.emplace(split_folder_path(folder), &folder);
    for (const auto& [attribute, canonical_name] : kSpecialUses) {
      if (folder.has_attribute(attribute))
        special_use_names.emplace(split_folder_path(folder), canonical_name);
    }
  }
  FolderList folders;
  std::vector<bool> is_setting_used(role_settings.size());
  std::optional<std::pair<std::size_t, std::size_t>>
      junk_candidate;  // Its rank, and its index in `all`.
  for (const auto& [path, folder] : folders_by_path) {
    const mailbox::MailFolder original_folder{.name_parts = path};
    const mailbox::MailFolder canonical_folder{
        .name_parts = canonicalize_folder_path(path, special_use_names)};
    bool has_configured_role = false;
    for (std::size_t i = 0; i < role_settings.size(); ++i) {
      if (is_applicable_to(role_settings[i], original_folder))
        has_configured_role = is_setting_used[i] = true;
    }
    const auto role = has_configured_role ? get_folder_role(original_folder, role_settings)
                                          : get_folder_role(canonical_folder, {});
    const std::pair rank{special_use_names.contains(path) ? 0 : path.size(), folders.all.size()};
    if (role == Label::spam && !path.empty() && (!junk_candidate || rank < *junk_candidate))
      junk_candidate = rank;
    const auto id = static_cast<std::uint32_t>(
        compute_stable_hash(folder->name, compute_stable_hash(account_name)));
    folders.all.push_back({folder->name, get_display_name(original_folder), std::max(id, 1U), role,
                           path.empty(), is_sent_folder(canonical_folder)});
  }
  if (junk_candidate) folders.all[junk_candidate->second].is_junk = true;
  for (std::size_t i = 0; i < role_settings.size(); ++i) {
    if (!is_setting_used[i]) folders.unknown_names.push_back(role_settings[i].folder_name);
  }
  return folders;
}

}  // namespace chaff::account
