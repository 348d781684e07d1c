#include "server/multiuser/maildirs.hpp"

#include <glob.h>

#include <unistd.h>
#include <format>
#include <map>
#include <memory>
#include <span>

#include "base/common/ascii.hpp"
#include "base/common/error.hpp"
#include "mail/mailbox/directory.hpp"

namespace chaff::multiuser {
namespace {

// Builds the user name from the text in `path` that matches each placeholder. A placeholder matches
// up to the next literal character of `pattern`.
std::string extract_user_name(std::string_view pattern, std::string_view path) {
  std::map<char, std::string> placeholder_values;
  while (!pattern.empty()) {
    const std::string_view pattern_component = ascii::consume_until(pattern, '/');
    std::string_view path_component = ascii::consume_until(path, '/');
    for (std::size_t offset = 0; offset < pattern_component.size() && !path_component.empty();
         ++offset) {
      if (pattern_component[offset] != '%') {
        path_component.remove_prefix(1);
        continue;
      }
      const char placeholder = ascii::get_byte_or_nul(pattern_component, ++offset);
      const std::string_view pattern_suffix =
          pattern_component.substr(std::min(offset + 1, pattern_component.size()));
      const std::string_view value =
          pattern_suffix.contains("%")
              ? path_component.substr(0, path_component.find(pattern_suffix[0]))
              : path_component.substr(0, path_component.size() - pattern_suffix.size());
      placeholder_values[placeholder] = value;
      path_component.remove_prefix(value.size());
    }
  }
  if (placeholder_values.contains('u')) return placeholder_values['u'];
  return placeholder_values.contains('d') ? placeholder_values['n'] + '@' + placeholder_values['d']
                                          : placeholder_values['n'];
}

}  // namespace

std::vector<UserMaildir> find_user_maildirs(const std::string& pattern) {
  if (!pattern.contains("%u") && !pattern.contains("%n"))
    throw Error(
        ErrorKind::usage,
        pattern + ": needs %u or %n as a placeholder for the user name, as in /home/%u/Maildir");
  std::string glob_pattern = pattern;
  for (std::size_t offset = 0; (offset = glob_pattern.find('%', offset)) != ascii::npos;) {
    if (!std::string_view("und").contains(ascii::get_byte_or_nul(glob_pattern, offset + 1)))
      throw Error(ErrorKind::usage, pattern + ": only %u, %n and %d are valid placeholders");
    glob_pattern.replace(offset, 2, "*");
  }
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> matches_guard(&matches, ::globfree);
  ::glob(glob_pattern.c_str(), 0, nullptr, &matches);
  std::vector<UserMaildir> maildirs;
  for (const char* path : std::span(matches.gl_pathv, matches.gl_pathc)) {
    if (mailbox::is_directory(path)) maildirs.push_back({extract_user_name(pattern, path), path});
  }
  if (maildirs.empty())
    throw Error(ErrorKind::not_found,
                pattern + ": matches no directory" +
                    (::geteuid() == 0 ? "" : " that you can read; run it as root"));
  return maildirs;
}

std::set<uid_t> find_shared_owners(std::span<const UserMaildir> maildirs) {
  std::map<uid_t, std::string_view> first_users;
  std::set<uid_t> shared_owners;
  for (const UserMaildir& maildir : maildirs) {
    try {
      const uid_t owner_id = open_owned_directory(maildir.path).owner_id;
      if (first_users.try_emplace(owner_id, maildir.user).first->second != maildir.user)
        shared_owners.insert(owner_id);
    } catch (const Error&) {
      continue;  // `open_user_maildir` reports it.
    }
  }
  return shared_owners;
}

OwnedDirectory open_user_maildir(const std::string& path, const std::set<uid_t>& shared_owners) {
  OwnedDirectory directory = open_owned_directory(path);
  if (!directory.link_path.empty() && shared_owners.contains(directory.owner_id)) {
    throw Error(ErrorKind::permission_denied, path,
                std::format("the symbolic link {} belongs to uid {}, which several users share; "
                            "\"chown -h root\" it if it is intended",
                            directory.link_path, directory.owner_id));
  }
  return directory;
}

}  // namespace chaff::multiuser
