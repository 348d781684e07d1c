#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace chaff::multiuser {

/// Returns the file name of the store of `user`, without ".db". It is a hash, so that a user name
/// is never used as a path. "<Pat+lists@Example.org>" is the same user as "pat@example.org".
std::string compute_user_key(std::string_view user);

/// Whether `text` has the format of a user key.
bool is_user_key(std::string_view text);

std::string get_user_store_path(const std::string& users_directory, std::string_view key);

/// Returns the user key in `file_name`, or an empty string if it is not the name of a user store.
std::string_view parse_user_key(std::string_view file_name);

/// Whether a Maildir was synchronized into the store at `path`. Throws if it cannot be read.
bool has_synced_maildir(const std::string& path);

/// Whether the store at `path` belongs to a mailbox rather than to a pure alias: it has learned a
/// Maildir or sent mail. An unreadable store counts as a mailbox's.
bool is_mailbox_store(const std::string& path);

/// Returns the sorted keys of all users who have a store.
std::vector<std::string> list_user_keys(const std::string& users_directory);

}  // namespace chaff::multiuser
