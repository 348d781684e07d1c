#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/io/confinement.hpp"

namespace chaff::multiuser {

struct UserMaildir {
  std::string user;
  std::string path;
};

/// Returns the directories that match a `pattern` such as "/var/vmail/%d/%n/Maildir", where "%u" is
/// the full user name, "%n" its local part and "%d" its domain. Throws if `pattern` has neither
/// "%u" nor "%n", or if nothing matches.
std::vector<UserMaildir> find_user_maildirs(const std::string& pattern);

/// Returns the accounts that own the Maildirs of several users, such as "vmail".
std::set<uid_t> find_shared_owners(std::span<const UserMaildir> maildirs);

/// Opens the Maildir at `path` for a `Confinement`. Throws if `path` contains a symbolic link of
/// one of `shared_owners`, whose rights cannot distinguish one user's mail from another's.
OwnedDirectory open_user_maildir(const std::string& path, const std::set<uid_t>& shared_owners);

}  // namespace chaff::multiuser
