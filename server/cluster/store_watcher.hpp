#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>

namespace chaff::cluster {

/// Detects which of a server's stores any process has modified, created or deleted. An unchanged
/// store costs nothing. An owner is a user key, or empty for the site.
class StoreWatcher {
 public:
  StoreWatcher(std::string site_store_path, std::string users_directory);
  StoreWatcher(const StoreWatcher&) = delete;
  StoreWatcher& operator=(const StoreWatcher&) = delete;
  ~StoreWatcher();

  /// Returns the owners whose stores may have changed since the last call. The first call returns
  /// all owners.
  std::set<std::string> poll_changed_owners();
  [[nodiscard]] std::set<std::string> list_owners() const;

  [[nodiscard]] std::string get_store_path(const std::string& owner) const;
  [[nodiscard]] bool has_users() const { return !users_directory_.empty(); }

 private:
  using Clock = std::chrono::steady_clock;

  bool watch_directories();
  bool read_events();
  void compare_file_times();

  std::string site_store_path_;
  std::string users_directory_;
  int inotify_descriptor_;
  int site_watch_ = -1;
  int users_watch_ = -1;
  std::string site_file_name_;  // In the watched directory, after resolving symlinks.
  std::map<std::string, Clock::time_point> recently_changed_;
  std::map<std::string, std::int64_t> file_times_;
  Clock::time_point next_comparison_time_;
};

}  // namespace chaff::cluster
