#include "server/cluster/follower.hpp"

#include <format>
#include <utility>

#include "base/formats/metric.hpp"
#include "server/cluster/replica.hpp"

#include "server/multiuser/multi_user_filter.hpp"
#include "server/multiuser/warning_observer.hpp"

namespace chaff::cluster {
namespace {

using namespace std::chrono_literals;

// A change is delayed by at most one interval when sent and one when fetched.
constexpr auto kPollInterval = 200ms;
constexpr std::chrono::milliseconds kMaxReconnectDelay = 10s;
constexpr auto kStoreRetryDelay = 10s;
constexpr auto kExpiryInterval = 1h;

}  // namespace

Follower::Follower(std::string url, std::string site_store_path, std::string users_directory,
                   LogFunction write_log, std::function<void(const std::string& path)> reopen_store)
    : url_(std::move(url)),
      store_watcher_(std::move(site_store_path), std::move(users_directory)),
      write_log_(std::move(write_log)),
      reopen_store_(std::move(reopen_store)) {
  validate_url(url_);
  try {
    connect();
  } catch (const Error& error) {
    if (error.get_kind() == ErrorKind::config) throw;
    disconnect(error);
  }
  is_connected_ = training_set_.has_value();
  thread_ = std::jthread([this](const std::stop_token& stop_token) { run(stop_token); });
}

void Follower::wait_until_synced(std::chrono::seconds timeout) const {
  const Clock::time_point deadline = Clock::now() + timeout;
  while (is_connected_ && !has_synced_ && Clock::now() < deadline)
    std::this_thread::sleep_for(10ms);
}

void Follower::connect() {
  const auto site_store =
      inference::LiveStore(store_watcher_.get_store_path("")).get_reader_if_exists();
  training_set_.emplace(url_,
                        site_store ? std::optional(site_store->get_state()->model) : std::nullopt);
  // The database may have been replaced, so every store is checked again.
  latest_sequence_ = applied_sequence_ = 0;
  pending_owners_.merge(store_watcher_.list_owners());
}

// Uses exponential backoff with jitter, so that the servers do not all reconnect at once to a
// recovering database.
void Follower::disconnect(const std::exception& cause) {
  training_set_.reset();
  if (dynamic_cast<const TimeoutError*>(&cause) != nullptr) ++timeout_count_;
  update_error_state("cluster", cause.what());
  reconnect_delay_ = std::clamp<std::chrono::milliseconds>(reconnect_delay_ * 2, kPollInterval,
                                                           kMaxReconnectDelay);
  next_connect_time_ = Clock::now() + reconnect_delay_ / 2 +
                       Clock::now().time_since_epoch() % (reconnect_delay_ / 2);
}

void Follower::run(const std::stop_token& stop_token) {
  while (!stop_token.stop_requested()) {
    bool has_more_work = false;
    try {
      detect_local_changes();
      if (!training_set_ && Clock::now() >= next_connect_time_) connect();
      if (training_set_) {
        has_more_work = run_sync_iteration();
        reconnect_delay_ = {};
        update_error_state("cluster", "");
      }
    } catch (const std::exception& error) {
      disconnect(error);
    }
    is_connected_ = training_set_.has_value();
    update_unsent_counts();
    if (!has_more_work) std::this_thread::sleep_for(kPollInterval);
  }
}

void Follower::detect_local_changes() {
  for (const std::string& owner : store_watcher_.poll_changed_owners()) {
    pending_owners_.insert(owner);
    owners_to_recount_.insert(owner);
  }
}

bool Follower::run_sync_iteration() {
  if (training_set_->has_old_schema()) {
    write_log_(std::format("cluster: migrating to schema version {}", kSchemaVersion));
    training_set_->upgrade_schema();
  }
  const Clock::time_point start_time = Clock::now();
  if (start_time >= next_expiry_time_ && !training_set_->expire_tombstones())
    next_expiry_time_ = start_time + kExpiryInterval;
  for (const std::string& owner : training_set_->find_owners_changed_since(latest_sequence_)) {
    if (owner.empty() || (store_watcher_.has_users() && multiuser::is_user_key(owner)))
      pending_owners_.insert(owner);
  }
  latest_sequence_ = training_set_->get_last_sequence();
  unapplied_change_count_ = latest_sequence_ - applied_sequence_;
  bool has_more_work = false;
  for (const std::string& owner : std::set(pending_owners_))
    has_more_work = sync_owner(owner) || has_more_work;
  if (pending_owners_.empty()) {
    applied_sequence_ = latest_sequence_;
    unapplied_change_count_ = 0;
    last_sync_time_ = start_time;
    if (!has_synced_.exchange(true)) write_log_("cluster: synchronized");
  }
  return has_more_work;
}

// Returns whether more work is immediately available for the store of `owner`.
bool Follower::sync_owner(const std::string& owner) {
  const auto retry_time = retry_times_.find(owner);
  if (retry_time != retry_times_.end() && Clock::now() < retry_time->second &&
      !owners_to_recount_.contains(owner))
    return false;
  const std::string path = store_watcher_.get_store_path(owner);
  owners_to_recount_.insert(owner);
  try {
    multiuser::WarningObserver observer(write_log_);
    const bool is_synced = sync_store(*training_set_, owner, path, observer);
    retry_times_.erase(owner);
    update_error_state(path, "");
    if (!is_synced) return true;
    pending_owners_.erase(owner);
    owners_to_recount_.erase(owner);
    unsent_counts_.erase(owner);
  } catch (const ConnectionError&) {
    throw;
  } catch (const store::BusyError&) {
    return false;
  } catch (const Error& error) {
    if (error.get_kind() == ErrorKind::permission_denied) reopen_store_(path);
    retry_times_[owner] = Clock::now() + kStoreRetryDelay;
    update_error_state(path, error.what());
  }
  return false;
}

// Opens only the stores that have changed, so an outage costs no more than idling.
void Follower::update_unsent_counts() {
  for (const std::string& owner : std::exchange(owners_to_recount_, {})) {
    const std::int64_t unsent_count = count_unsent_changes(store_watcher_.get_store_path(owner));
    unsent_counts_.erase(owner);
    if (unsent_count > 0) unsent_counts_[owner] = unsent_count;
  }
  std::int64_t total_count = 0;
  for (const auto& [owner, unsent_count] : unsent_counts_) total_count += unsent_count;
  unsent_change_count_ = total_count;
}

// Logs an error only when it appears, changes or clears, instead of on every poll. An empty
// `error_message` clears it.
void Follower::update_error_state(const std::string& subject, const std::string& error_message) {
  const auto last_error = last_errors_.find(subject);
  if (error_message.empty() && last_error != last_errors_.end()) {
    write_log_(subject + ": recovered");
    last_errors_.erase(last_error);
  } else if (!error_message.empty() &&
             std::exchange(last_errors_[subject], error_message) != error_message) {
    write_log_("cluster: " + error_message);
  }
}

std::string Follower::format_metrics() const {
  const std::chrono::duration<double> lag = Clock::now() - last_sync_time_.load();
  return format_metric("chaff_cluster_connected", "Whether PostgreSQL is reachable",
                       is_connected_ ? 1 : 0) +
         format_metric("chaff_cluster_timeouts_total", "PostgreSQL calls that timed out",
                       timeout_count_.load()) +
         format_metric("chaff_cluster_lag_seconds",
                       "Seconds since this server was last known to be synchronized", lag.count()) +
         format_metric("chaff_cluster_changes_behind",
                       "Cluster changes since the last synchronization",
                       unapplied_change_count_.load()) +
         format_metric("chaff_cluster_changes_unsent", "Local changes not yet sent to the cluster",
                       unsent_change_count_.load());
}

}  // namespace chaff::cluster
