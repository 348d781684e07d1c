#include "server/multiuser/user_directory.hpp"

#include <algorithm>
#include <filesystem>
#include <format>
#include <ranges>
#include <utility>

#include "base/common/ascii.hpp"
#include "mail/message/address.hpp"
#include "server/multiuser/alias_file.hpp"
#include "server/multiuser/user_stores.hpp"
#include "store/open.hpp"

namespace chaff::multiuser {
namespace {

std::string get_local_part(const std::string& address) {
  return address.substr(0, address.rfind('@'));
}

std::string get_domain_suffix(const std::string& address) {
  return address.substr(std::min(address.rfind('@'), address.size()));
}

}  // namespace

UserDirectory::UserDirectory(std::string path, std::string_view default_domain,
                             const std::string& aliases_path)
    : path_(std::move(path)),
      domain_suffix_(default_domain.empty() ? "" : '@' + ascii::to_lower(default_domain)) {
  if (aliases_path.empty()) return;
  std::vector<AliasEntry> entries = read_alias_file(aliases_path);
  // As in Postfix, a full address takes precedence over a bare one, and then the first entry.
  std::ranges::stable_partition(
      entries, [](const AliasEntry& entry) { return entry.pattern.contains('@'); });
  for (const AliasEntry& entry : entries)
    targets_by_pattern_.try_emplace(add_default_domain(entry.pattern), entry.targets);
  for (const AliasEntry& entry : entries) {
    if (entry.pattern.starts_with('@')) continue;
    const std::string alias = qualify_name(entry.pattern);
    const std::set<std::string> users = expand_aliases(alias);
    if (users.size() == 1 && !users.contains(alias))
      aliases_by_owner_[*users.begin()].insert(alias);
    if (users.empty())
      warnings_.push_back(std::format(
          "{}:{}: alias {} is ignored: it forms a loop, or expands to more than {} addresses",
          aliases_path, entry.line_number, entry.pattern, kMaxAliasExpansion));
  }
}

std::string UserDirectory::resolve_store_path(std::string_view name) const {
  const std::string owner = resolve_owner(name);
  std::string path = get_user_store_path(path_, compute_user_key(owner));
  if ((domain_suffix_.empty() && aliases_by_owner_.empty()) || store::path_exists(path))
    return path;
  const std::vector<UserStore> stores = find_stores(owner);
  return stores.empty() ? path : stores.front().path;
}

std::string UserDirectory::resolve_mailbox_store_path(std::string_view name) const {
  const std::string address = qualify_name(name);
  const std::vector<UserStore> stores = find_own_stores(address);
  return stores.empty() ? get_user_store_path(path_, compute_user_key(address))
                        : stores.front().path;
}

std::string UserDirectory::resolve_user_key(std::string_view name) const {
  return std::filesystem::path(resolve_store_path(name)).stem();
}

std::vector<std::string> UserDirectory::describe_unused_stores(std::string_view name) const {
  const std::vector<UserStore> stores = find_stores(resolve_owner(name));
  std::vector<std::string> warnings;
  for (const UserStore& unused_store : stores | std::views::drop(1)) {
    warnings.push_back(
        std::format("{}: this store of a bare login or alias is unused, because its owner has {}; "
                    "keep one of the two",
                    unused_store.path, stores.front().path));
  }
  return warnings;
}

std::string UserDirectory::qualify_name(std::string_view name) const {
  return add_default_domain(mail::normalize_address(name));
}

std::set<std::string> UserDirectory::expand_aliases(std::string_view name) const {
  // Keeps a +detail, which may have an entry of its own.
  std::string_view bare_name = ascii::strip_prefix(ascii::trim(name), "<");
  if (bare_name.ends_with('>')) bare_name.remove_suffix(1);
  std::vector<std::string> pending{add_default_domain(ascii::to_lower(bare_name))};
  std::set<std::string> visited{pending.front()};
  std::set<std::string> users;
  while (!pending.empty()) {
    const std::string address = std::move(pending.back());
    pending.pop_back();
    std::string user = mail::normalize_address(address);
    for (std::string& target : find_targets(address)) {
      if (target == address || mail::normalize_address(target) == user) {
        users.insert(user);
      } else if (visited.insert(target).second) {
        pending.push_back(std::move(target));
      }
    }
    if (visited.size() > kMaxAliasExpansion + 1) return {};
  }
  return users;
}

std::string UserDirectory::resolve_owner(std::string_view name) const {
  if (targets_by_pattern_.empty()) return qualify_name(name);
  const std::set<std::string> users = expand_aliases(name);
  return users.size() == 1 ? *users.begin() : qualify_name(name);
}

std::vector<UserStore> UserDirectory::find_stores(const std::string& address) const {
  std::vector<UserStore> stores = find_own_stores(address);
  if (const auto aliases = aliases_by_owner_.find(address); aliases != aliases_by_owner_.end()) {
    for (const std::string& alias : aliases->second) {
      // An alias may have become a mailbox since the aliases file was read.
      const std::vector<UserStore> alias_stores = find_own_stores(alias);
      if (!alias_stores.empty() && resolve_owner(alias) == address)
        stores.append_range(alias_stores);
    }
  }
  return stores;
}

std::vector<UserStore> UserDirectory::find_suspected_stores(const std::string& address) const {
  std::set<std::string> names;
  if (domain_suffix_.empty()) names.insert(get_local_part(address));
  for (const auto& [pattern, targets] : targets_by_pattern_) {
    if (!address.contains('@')) names.insert(address + get_domain_suffix(pattern));
    // A pattern "@domain" may map each user of that domain to the same user of another.
    const std::string alias =
        pattern.starts_with('@') ? get_local_part(address) + pattern : qualify_name(pattern);
    if (expand_aliases(alias).contains(address) || std::ranges::contains(targets, address) ||
        std::ranges::contains(targets, get_domain_suffix(address)))
      names.insert(alias);
  }
  std::vector<UserStore> stores;
  for (const std::string& name : names) stores.append_range(find_own_stores(name));
  const std::vector<UserStore> known_stores = find_stores(address);
  std::erase_if(stores, [&](const UserStore& candidate) {
    return std::ranges::contains(known_stores, candidate.path, &UserStore::path);
  });
  return stores;
}

std::string UserDirectory::add_default_domain(std::string name) const {
  if (!name.empty() && !name.contains('@')) name += domain_suffix_;
  return name;
}

std::vector<UserStore> UserDirectory::find_own_stores(const std::string& address) const {
  std::vector<UserStore> stores{{address, {}}};
  if (!domain_suffix_.empty() && address.ends_with(domain_suffix_))
    stores.push_back({get_local_part(address), {}});
  for (UserStore& candidate : stores)
    candidate.path = get_user_store_path(path_, compute_user_key(candidate.name));
  std::erase_if(stores,
                [](const UserStore& candidate) { return !store::path_exists(candidate.path); });
  return stores;
}

bool UserDirectory::is_mailbox(const std::string& address) const {
  return std::ranges::any_of(find_own_stores(address), is_mailbox_store, &UserStore::path);
}

// Returns `address` itself if no entry applies.
std::vector<std::string> UserDirectory::find_targets(const std::string& address) const {
  const std::string user = mail::normalize_address(address);
  auto entry = targets_by_pattern_.find(address);
  if (entry == targets_by_pattern_.end()) entry = targets_by_pattern_.find(user);
  if (entry == targets_by_pattern_.end()) {
    entry = targets_by_pattern_.find(get_domain_suffix(address));
    // Mailboxes may be listed in another table, so a catch-all does not apply to one with a store.
    if (entry == targets_by_pattern_.end() || !find_own_stores(user).empty()) return {address};
  }
  std::vector<std::string> targets = entry->second;
  for (std::string& target : targets) {
    if (target.starts_with('@')) target.insert(0, get_local_part(address));
    target = add_default_domain(std::move(target));
  }
  // A mailbox that forwards its mail remains a user.
  if (entry->first == user && !std::ranges::contains(targets, user) && is_mailbox(user))
    targets.push_back(user);
  return targets;
}

}  // namespace chaff::multiuser
