#include <unistd.h>

#include <algorithm>
#include <exception>
#include <format>
#include <map>
#include <new>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "apps/cli/command.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "engine/inference/live_store.hpp"
#include "server/multiuser/aggregation.hpp"
#include "server/multiuser/maildirs.hpp"
#include "server/multiuser/user_stores.hpp"
#include "sync/feedback/maildir_sync.hpp"

namespace chaff::cli {
namespace {

using namespace options;

// Converts the exception that is being handled, of any type, to an error about the Maildir `path`.
Error convert_current_exception(const std::string& path) {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::out_of_memory, path, "out of memory"};
  } catch (const std::exception& error) {
    return {ErrorKind::internal, path, error.what()};
  } catch (...) {
    return {ErrorKind::internal, path, "an exception of unknown type"};
  }
}

// A store's path is a hash, so an error about it needs the user's name.
class UserNamingConsole : public console::Console {
 public:
  UserNamingConsole(const Arguments& arguments, const multiuser::UserDirectory& users,
                    std::span<const multiuser::UserMaildir> maildirs)
      : Console(arguments) {
    for (const auto& [user, path] : maildirs)
      users_by_store_path_[users.resolve_mailbox_store_path(user)] = user;
  }

  void on_file_error(const Error& error) override {
    const auto found = users_by_store_path_.find(std::string(error.get_path()));
    Console::on_file_error(found == users_by_store_path_.end()
                               ? error
                               : Error(error.get_kind(), found->second, error.what()));
  }

 private:
  std::map<std::string, std::string> users_by_store_path_;
};

// Catches errors per user, so that one failure does not prevent learning from the other Maildirs.
void sync_user_maildirs(const Arguments& arguments, const multiuser::UserDirectory& users,
                        std::span<const multiuser::UserMaildir> maildirs,
                        console::Console& observer) {
  training::StoreOptions user_store_options = get_store_options(arguments);
  user_store_options.site_store =
      inference::LiveStore(user_store_options.path).get_reader_if_exists();
  user_store_options.model = training::resolve_training_model(user_store_options);
  const feedback::SyncPassOptions pass_options{
      get_duration_from_days(arguments, kGraceDays).value_or(feedback::kDefaultGracePeriod), false,
      arguments.get_flag(kReread)};
  const auto folder_roles = get_folder_roles(arguments);
  const unsigned job_count = get_job_count(arguments);
  const std::set<uid_t> shared_owners = multiuser::find_shared_owners(maildirs);
  for (const auto& [user, path] : maildirs) {
    try {
      user_store_options.path = users.resolve_mailbox_store_path(user);
      const Confinement confinement(path, multiuser::open_user_maildir(path, shared_owners));
      feedback::sync_maildir(user_store_options,
                             {path, folder_roles, pass_options, false, job_count, true}, observer);
      for (const std::string& link_path : confinement.get_rejected_paths())
        observer.on_skipped(link_path, "a symbolic link that is absolute or leaves the Maildir");
    } catch (...) {
      observer.on_file_error(convert_current_exception(path));
    }
    for (const std::string& warning : users.describe_unused_stores(user))
      observer.on_warning(warning);
  }
}

int run_sync_all(const Arguments& arguments, Output& output) {
  const multiuser::UserDirectory users = load_user_directory(arguments);
  if (arguments.find(kMaildirs) == nullptr)
    throw Error(ErrorKind::usage, "give --maildirs, such as '/home/%u/Maildir'");
  const std::vector<multiuser::UserMaildir> maildirs =
      multiuser::find_user_maildirs(arguments.get_string(kMaildirs));
  UserNamingConsole observer(arguments, users, maildirs);
  sync_user_maildirs(arguments, users, maildirs, observer);
  const multiuser::AggregationReport report =
      multiuser::aggregate_user_records(get_store_options(arguments), users.get_path(), observer);
  const int exit_status = observer.finish_reporting();
  if (!arguments.get_flag(kJson) && !arguments.get_flag(kVerbose) && ::isatty(STDOUT_FILENO) != 1)
    return exit_status;
  std::vector<std::string> excluded_users;
  for (const auto& [user, path] : maildirs) {
    if (!std::ranges::contains(report.outlier_user_keys, users.resolve_user_key(user))) continue;
    excluded_users.push_back(user);
    observer.on_warning(user +
                        ": labels contradict those of other users; excluded from the site store");
  }
  console::print_totals(
      arguments, output,
      std::format("{} users; {} new, {} corrected, {} withdrawn; the site store has",
                  maildirs.size(), report.added_count, report.corrected_count,
                  report.removed_count),
      report.totals,
      JsonObject()
          .add("users", maildirs.size())
          .add("left_out", excluded_users)
          .add("new", report.added_count)
          .add("corrected", report.corrected_count)
          .add("withdrawn", report.removed_count));
  return exit_status;
}

}  // namespace

Command make_sync_all_command() {
  return {
      {"sync-all",
       "",
       "Learn from the Maildirs of all of a server's users",
       "Each user's Maildir trains their user store, as sync does. The site store gets a capped "
       "number of records "
       "from each, except those that other users' mail contradicts. Run it as root, first to seed "
       "the "
       "site store and "
       "then from a timer. It reports only to a terminal, or with --verbose or --json.",
       {&kMaildirs, &kUsers, &kDefaultDomain, &kAliases, &kReread, &kGraceDays, &kSpamFolder,
        &kHamFolder, &kIgnoreFolder, &kSpamCutoff, &kHamCutoff, &kAllow, &kBlock, &kAuthservId,
        &kMaxMessages, &kJobs, &kVerbose},
       "chaff sync-all --config /etc/chaff/chaff.conf --maildirs '/home/%u/Maildir'"},
      run_sync_all};
}

}  // namespace chaff::cli
