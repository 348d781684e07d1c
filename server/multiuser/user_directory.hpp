#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace chaff::multiuser {

struct UserStore {
  std::string name;  // The login or address whose hash is the file name.
  std::string path;
};

/// Maps logins and addresses to users, and users to their stores. Thread-safe.
class UserDirectory {
 public:
  /// Maximum number of addresses that one alias passes through or reaches, as in Postfix.
  static constexpr std::size_t kMaxAliasExpansion = 1000;

  /// All users share the site store.
  UserDirectory() = default;
  /// `default_domain` and `aliases_path` may be empty. Throws if the aliases file is invalid.
  UserDirectory(std::string path, std::string_view default_domain, const std::string& aliases_path);

  [[nodiscard]] const std::string& get_path() const { return path_; }
  /// One line for each alias that is ignored.
  [[nodiscard]] const std::vector<std::string>& get_warnings() const { return warnings_; }

  /// Returns the store for `name`, which need not exist: the first of its owner's existing stores,
  /// or else the one under the owner's address.
  [[nodiscard]] std::string resolve_store_path(std::string_view name) const;
  /// Returns the store for a `name` that is known to be a mailbox, so that no alias applies.
  [[nodiscard]] std::string resolve_mailbox_store_path(std::string_view name) const;
  /// Returns the user key in the result of `resolve_store_path`.
  [[nodiscard]] std::string resolve_user_key(std::string_view name) const;
  /// Returns a warning for each store of the owner of `name` that another store supersedes.
  [[nodiscard]] std::vector<std::string> describe_unused_stores(std::string_view name) const;

  /// Normalizes `name`, and adds the default domain to a bare login.
  [[nodiscard]] std::string qualify_name(std::string_view name) const;
  /// Returns the users who receive mail for `name`. Empty if its aliases only form a loop, or
  /// exceed `kMaxAliasExpansion`.
  [[nodiscard]] std::set<std::string> expand_aliases(std::string_view name) const;
  /// Returns the only user who receives mail for `name`, or else the qualified `name`.
  [[nodiscard]] std::string resolve_owner(std::string_view name) const;

  /// Returns the existing stores under a qualified `address`, its bare login, and the pure aliases
  /// that it owns, in that order.
  [[nodiscard]] std::vector<UserStore> find_stores(const std::string& address) const;
  /// Returns the other existing stores that may hold data of `address`: those of aliases that it
  /// shares with other users, of mailboxes that forward to it and, without a default domain, of the
  /// same login.
  [[nodiscard]] std::vector<UserStore> find_suspected_stores(const std::string& address) const;

 private:
  [[nodiscard]] std::string add_default_domain(std::string name) const;
  [[nodiscard]] std::vector<UserStore> find_own_stores(const std::string& address) const;
  [[nodiscard]] bool is_mailbox(const std::string& address) const;
  [[nodiscard]] std::vector<std::string> find_targets(const std::string& address) const;

  std::string path_;
  std::string domain_suffix_;  // "@domain", or empty.
  std::map<std::string, std::vector<std::string>> targets_by_pattern_;
  std::map<std::string, std::set<std::string>> aliases_by_owner_;
  std::vector<std::string> warnings_;
};

}  // namespace chaff::multiuser
