#include "base/io/account_rights.hpp"

#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <format>
#include <map>
#include <memory>
#include <span>

#include "base/common/error.hpp"

namespace chaff {
namespace {

constexpr gid_t kNoGroupId = 65534;

// A static program cannot use NSS. The group of a user's files is no substitute: it may be one,
// such as "mail", that the user is not in.
gid_t find_primary_group(uid_t user_id) {
  static const std::map<uid_t, gid_t> kGroupsByUser = [] {
    std::map<uid_t, gid_t> groups;
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen("/etc/passwd", "re"), std::fclose);
    while (const passwd* entry = file ? ::fgetpwent(file.get()) : nullptr)
      groups.emplace(entry->pw_uid, entry->pw_gid);
    return groups;
  }();
  const auto found = kGroupsByUser.find(user_id);
  return found != kGroupsByUser.end() ? found->second : kNoGroupId;
}

// The C library's setgroups would change all threads.
bool set_thread_groups(std::span<const gid_t> groups) {
#ifdef SYS_setgroups32
  return ::syscall(SYS_setgroups32, groups.size(), groups.data()) == 0;
#else
  return ::syscall(SYS_setgroups, groups.size(), groups.data()) == 0;
#endif
}

// These calls report no errors, but return the previous id, so a repetition verifies them.
bool set_thread_ids(uid_t user_id, gid_t group_id) {
  ::setfsgid(group_id);
  ::setfsuid(user_id);
  return static_cast<gid_t>(::setfsgid(group_id)) == group_id &&
         static_cast<uid_t>(::setfsuid(user_id)) == user_id;
}

}  // namespace

AccountRights::AccountRights(uid_t user_id) : is_active_(user_id != 0 && ::geteuid() == 0) {
  if (!is_active_) return;
  const gid_t group_id = find_primary_group(user_id);
  original_groups_.resize(static_cast<std::size_t>(std::max(::getgroups(0, nullptr), 0)));
  const bool has_dropped_groups =
      original_groups_.empty() ||
      (::getgroups(static_cast<int>(original_groups_.size()), original_groups_.data()) >= 0 &&
       set_thread_groups({}));
  if (has_dropped_groups && set_thread_ids(user_id, group_id)) return;
  restore_rights();
  throw Error(ErrorKind::permission_denied,
              std::format("cannot switch to uid {} and gid {}: requires CAP_SETUID and CAP_SETGID",
                          user_id, group_id));
}

AccountRights::~AccountRights() {
  if (is_active_) restore_rights();
}

void AccountRights::restore_rights() const {
  const int error_number = errno;
  set_thread_ids(::geteuid(), ::getegid());
  if (!original_groups_.empty()) set_thread_groups(original_groups_);
  errno = error_number;
}

}  // namespace chaff
