#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "server/cluster/cluster_training_set.hpp"
#include "server/cluster/store_watcher.hpp"

namespace chaff::cluster {

/// Synchronizes a server's stores with the cluster's training sets on a background thread, and
/// reconnects after any outage. It watches the store files, so it detects changes made by any
/// process.
class Follower {
 public:
  using LogFunction = std::function<void(std::string_view)>;

  /// Throws if `url` is invalid or the cluster is incompatible with this server, but not if the
  /// cluster is unreachable. `reopen_store` must close this process's readers of a store that was
  /// read-only.
  Follower(std::string url, std::string site_store_path, std::string users_directory,
           LogFunction write_log, std::function<void(const std::string& path)> reopen_store);

  /// Waits until all stores have been synchronized once, PostgreSQL is found to be unreachable, or
  /// `timeout` expires.
  void wait_until_synced(std::chrono::seconds timeout) const;

  /// Returns the metrics in the Prometheus text format.
  [[nodiscard]] std::string format_metrics() const;

 private:
  using Clock = std::chrono::steady_clock;

  void run(const std::stop_token& stop_token);
  void connect();
  void disconnect(const std::exception& cause);
  void detect_local_changes();
  /// Returns whether more work is immediately available.
  bool run_sync_iteration();
  void update_error_state(const std::string& subject, const std::string& error_message);
  bool sync_owner(const std::string& owner);
  void update_unsent_counts();

  std::string url_;
  StoreWatcher store_watcher_;
  LogFunction write_log_;
  std::function<void(const std::string&)> reopen_store_;
  std::optional<ClusterTrainingSet> training_set_;
  std::set<std::string> pending_owners_;
  std::map<std::string, std::string> last_errors_;
  /// The next retry time of each owner whose store failed to synchronize.
  std::map<std::string, Clock::time_point> retry_times_;
  std::map<std::string, std::int64_t> unsent_counts_;  // By owner; zero counts are omitted.
  std::set<std::string> owners_to_recount_;
  std::chrono::milliseconds reconnect_delay_{0};
  Clock::time_point next_connect_time_;
  Clock::time_point next_expiry_time_;
  std::int64_t latest_sequence_ = 0;
  std::int64_t applied_sequence_ = 0;

  std::atomic<bool> is_connected_ = false;
  std::atomic<bool> has_synced_ = false;
  std::atomic<std::int64_t> timeout_count_ = 0;
  std::atomic<std::int64_t> unapplied_change_count_ = 0;
  std::atomic<std::int64_t> unsent_change_count_ = 0;
  std::atomic<Clock::time_point> last_sync_time_ = Clock::now();
  std::jthread thread_;  // Declared last, so that it is joined first.
};

}  // namespace chaff::cluster
