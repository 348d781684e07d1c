#pragma once

// Assigns a role to each folder of an account: by its SPECIAL-USE attribute, and otherwise by its
// name.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mail/mailbox/folder_role.hpp"
#include "sync/imap/replies.hpp"

namespace chaff::account {

struct Folder {
  std::string server_name;
  std::string display_name;
  /// Identifies the folder in the store.
  std::uint32_t id = 0;
  std::optional<Label> role;
  bool is_inbox = false;
  bool is_sent = false;
  /// Whether this is the spam folder to which new spam is moved.
  bool is_junk = false;
  /// Whether the server refused to open it in this sync cycle.
  bool is_inaccessible = false;
};

struct FolderList {
  /// The inbox is first. Virtual folders, such as Gmail's All Mail, are excluded.
  std::vector<Folder> all;
  /// Folder names in the role settings that match no folder.
  std::vector<std::string> unknown_names;

  [[nodiscard]] const Folder& get_inbox() const { return all.front(); }
  /// Null if there is none.
  [[nodiscard]] const Folder* find_junk() const;
};

FolderList assign_folder_roles(const std::string& account_name,
                               std::span<const imap::ListedFolder> listed_folders,
                               const std::vector<mailbox::RoleSetting>& role_settings);

}  // namespace chaff::account
