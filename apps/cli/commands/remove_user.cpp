#include <format>

#include "apps/cli/command.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "server/multiuser/user_directory.hpp"
#include "server/multiuser/user_removal.hpp"

namespace chaff::cli {
namespace {

using namespace options;

// Returns the paths of the stores that it names.
std::vector<std::string> report_suspected_stores(const multiuser::UserDirectory& users,
                                                 const std::string& address) {
  std::vector<std::string> paths;
  for (const auto& [name, path] : users.find_suspected_stores(address)) {
    print_notice("chaff", std::format("{0}: left the store of {1}, which may hold data of {2}; if "
                                      "it does, run remove-user {1}",
                                      path, name, address));
    paths.push_back(path);
  }
  return paths;
}

int run_remove_user(const Arguments& arguments, Output& output) {
  const std::string& user = arguments.get_operands().front();
  const multiuser::UserDirectory users = load_user_directory(arguments);
  // Never follows an alias to its owner: a former user's address often forwards to a colleague.
  const std::string address = users.qualify_name(user);
  const std::vector<multiuser::UserStore> stores = users.find_stores(address);
  const std::vector<std::string> suspected_paths = report_suspected_stores(users, address);
  const std::string owner = users.resolve_owner(address);
  const std::string alias_notice =
      owner == address
          ? ""
          : std::format("; it is an alias of {0}, whose store only remove-user {0} removes", owner);
  if (stores.empty())
    throw Error(ErrorKind::no_such_user,
                user + ": no user store in " + users.get_path() + alias_notice);
  console::Console observer(arguments);
  std::int64_t user_record_count = 0;
  std::int64_t site_record_count = 0;
  bool is_in_cluster = false;
  for (const multiuser::UserStore& user_store : stores) {
    const multiuser::RemovalReport report =
        multiuser::remove_user({get_store_path(arguments)}, user_store.path, observer);
    print_notice("chaff",
                 std::format("{}: removed the store of {}", user_store.path, user_store.name));
    user_record_count += report.user_record_count;
    site_record_count += report.site_record_count;
    is_in_cluster = is_in_cluster || report.is_in_cluster;
  }
  if (!alias_notice.empty()) print_notice("chaff", user + ": removed its own store" + alias_notice);
  console::print_result(
      arguments, output,
      JsonObject()
          .add("removed", user_record_count)
          .add("removed_from_site", site_record_count)
          .add("in_cluster", is_in_cluster)
          .add("stores", stores.size())
          .add("suspected_stores", suspected_paths),
      std::format("removed {} training records from the user store, and {} from the site store{}",
                  user_record_count, site_record_count,
                  is_in_cluster ? "; chaffd replicates the removal to the other servers" : ""));
  return observer.finish_reporting();
}

}  // namespace

Command make_remove_user_command() {
  return {
      {"remove-user",
       "NAME",
       "Remove one user's training data from a server",
       "It removes the user store and the records that sync-all copied from it to the site "
       "store; in a cluster, on every "
       "server. That includes stores under their bare login and pure aliases. It names any other "
       "store that may be theirs. Delete their Maildir first, or sync-all learns it again.",
       {&kUsers, &kDefaultDomain, &kAliases},
       "chaff remove-user pat@example.org --config /etc/chaff/chaff.conf"},
      run_remove_user};
}

}  // namespace chaff::cli
