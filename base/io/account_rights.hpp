#pragma once

#include <sys/types.h>

#include <vector>

namespace chaff {

/// While it exists, the calling thread accesses files as the account `user_id`, with only that
/// account's primary group from /etc/passwd, if any. It has no effect unless the process is root.
class AccountRights {
 public:
  /// Throws if the system does not permit the change.
  explicit AccountRights(uid_t user_id);
  AccountRights(const AccountRights&) = delete;
  AccountRights& operator=(const AccountRights&) = delete;
  /// Preserves `errno`.
  ~AccountRights();

 private:
  void restore_rights() const;

  bool is_active_;
  std::vector<gid_t> original_groups_;
};

}  // namespace chaff
