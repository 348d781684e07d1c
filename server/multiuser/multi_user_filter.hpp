#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "engine/inference/classifier.hpp"
#include "engine/inference/live_store.hpp"
#include "engine/training/trainer.hpp"
#include "server/multiuser/background_queue.hpp"
#include "server/multiuser/contact_guard.hpp"
#include "server/multiuser/user_directory.hpp"
#include "server/multiuser/user_stores.hpp"
#include "server/multiuser/write_monitor.hpp"

namespace chaff::multiuser {

/// A server's stores: the site store, and a user store layered on it for each user who has trained
/// the filter. An empty `user` selects the site store. Thread-safe.
class MultiUserFilter {
 public:
  using WarningCallback = std::function<void(std::string_view)>;

  /// If `users` has no path, all users share the site store.
  MultiUserFilter(training::StoreOptions store_options, UserDirectory users,
                  inference::ClassifierOptions classifier_options, WarningCallback warn);

  /// Never throws: an error gives the verdict `unsure`, with the error message as the reason.
  /// Unless `may_reveal` allows more, uses only the site store, without its correspondents.
  inference::ClassificationResult classify_message(std::string_view message, std::string_view user,
                                                   const AccessCheck& may_reveal);

  /// Preprocesses `message` without locking the store, so that retries on a busy store do not
  /// repeat the work.
  pipeline::Job prepare_learn_request(std::string_view message, std::string_view user);
  /// Learns the message in `job` or, if `label` is unset, forgets it. Returns after the commit,
  /// with whether the store changed. Throws `store::BusyError` instead of waiting for another
  /// writer.
  bool apply_learn_request(const pipeline::Job& job, std::optional<Label> label,
                           std::string_view user);

  /// Asynchronously records the recipients of `message` as correspondents of `user`. `recipients`
  /// are the SMTP envelope recipients, including blind copies. No alias applies to `user`.
  void record_sent_message(std::string_view message, std::string_view user,
                           std::span<const std::string> recipients);

  /// Returns why the site store cannot classify or, if `require_writable` is set, cannot learn, or
  /// which store has a blocked writer. Returns an empty string if it is healthy.
  std::string get_health_error(bool require_writable);

  /// Closes the reader of the store at `path`. See `LiveStore::reopen_store`.
  void reopen_store(const std::string& path);

  /// Returns the totals of the site store, or nullopt if it is unusable.
  std::optional<Totals> get_totals();

  [[nodiscard]] bool has_users() const { return !users_.get_path().empty(); }
  [[nodiscard]] const UserDirectory& get_users() const { return users_; }
  [[nodiscard]] classify::Cutoffs get_cutoffs() const { return classifier_options_.cutoffs; }

 private:
  inference::ClassificationResult classify_for_user(std::string_view message, std::string_view user,
                                                    std::string_view user_address,
                                                    const AccessCheck& may_reveal);
  std::shared_ptr<inference::LiveStore> get_store(std::string_view user);
  training::StoreOptions make_store_options(const inference::LiveStore& live_store);
  bool update_store(const training::StoreOptions& options, const pipeline::Job& job,
                    std::optional<Label> label);
  bool update_store_with_retry(const pipeline::Job& job, std::optional<Label> label,
                               std::string_view user);
  void verify_site_store();

  training::StoreOptions store_options_;
  UserDirectory users_;
  inference::ClassifierOptions classifier_options_;
  WarningCallback warn_;
  std::shared_ptr<inference::LiveStore> site_store_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<inference::LiveStore>> open_user_stores_;
  std::set<std::string> checked_store_paths_;  // Whose owners were checked for unused stores.
  std::string last_learn_error_;
  std::chrono::steady_clock::time_point learn_error_expiry_;
  WriteMonitor write_monitor_;
  std::mutex verify_mutex_;
  std::int64_t verified_change_time_ = 0;  // Of the site store, when last verified.
  BackgroundQueue refit_queue_;            // The next learn request repeats a dropped refit.
  BackgroundQueue sent_mail_queue_;        // A sync of Sent recovers dropped tasks.
};

}  // namespace chaff::multiuser
