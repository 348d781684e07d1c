#include "server/cluster/store_watcher.hpp"

#include <sys/inotify.h>

#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <ranges>

#include "mail/mailbox/directory.hpp"
#include "server/multiuser/user_stores.hpp"
#include "store/open.hpp"

namespace chaff::cluster {
namespace {

using namespace std::chrono_literals;

// A file is modified before its commit becomes visible, and there is no further event if the writer
// is then killed.
constexpr auto kMaxCommitDelay = 5s;
// inotify events can be lost, and the system may have no watches left. Comparing modification times
// is the fallback.
constexpr auto kComparisonInterval = 60s;
constexpr auto kUnwatchedComparisonInterval = 2s;
constexpr std::uint32_t kWatchedEvents = IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE;

std::string_view strip_wal_suffix(std::string_view file_name) {
  return file_name.ends_with("-wal") ? file_name.substr(0, file_name.size() - 4) : file_name;
}

}  // namespace

StoreWatcher::StoreWatcher(std::string site_store_path, std::string users_directory)
    : site_store_path_(std::move(site_store_path)),
      users_directory_(std::move(users_directory)),
      inotify_descriptor_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

StoreWatcher::~StoreWatcher() { ::close(inotify_descriptor_); }

std::set<std::string> StoreWatcher::poll_changed_owners() {
  const Clock::time_point now = Clock::now();
  const bool has_all_events = read_events();
  if (watch_directories() || !has_all_events || now >= next_comparison_time_) {
    compare_file_times();
    const bool is_watching =
        site_watch_ >= 0 && (users_watch_ >= 0 || !mailbox::is_directory(users_directory_));
    next_comparison_time_ =
        now + (is_watching ? kComparisonInterval : kUnwatchedComparisonInterval);
  }
  auto owners = recently_changed_ | std::views::keys | std::ranges::to<std::set>();
  std::erase_if(recently_changed_,
                [&](const auto& change) { return now - change.second >= kMaxCommitDelay; });
  return owners;
}

std::set<std::string> StoreWatcher::list_owners() const {
  std::set<std::string> owners{""};
  owners.insert_range(multiuser::list_user_keys(users_directory_));
  return owners;
}

std::string StoreWatcher::get_store_path(const std::string& owner) const {
  return owner.empty() ? site_store_path_ : multiuser::get_user_store_path(users_directory_, owner);
}

// A directory may be created later. Returns whether a new watch was added.
bool StoreWatcher::watch_directories() {
  const std::pair previous_watches(site_watch_, users_watch_);
  if (site_watch_ < 0) {
    const auto canonical_path =
        std::filesystem::weakly_canonical(std::filesystem::absolute(site_store_path_));
    site_file_name_ = canonical_path.filename();
    site_watch_ = ::inotify_add_watch(inotify_descriptor_, canonical_path.parent_path().c_str(),
                                      kWatchedEvents);
  }
  if (users_watch_ < 0 && has_users())
    users_watch_ =
        ::inotify_add_watch(inotify_descriptor_, users_directory_.c_str(), kWatchedEvents);
  return previous_watches != std::pair(site_watch_, users_watch_);
}

// Returns whether no event was lost.
bool StoreWatcher::read_events() {
  bool is_complete = true;
  std::array<char, std::size_t{16} << 10> buffer;
  for (ssize_t size = 0; (size = ::read(inotify_descriptor_, buffer.data(), buffer.size())) > 0;) {
    inotify_event event;
    for (const char* cursor = buffer.data(); cursor < buffer.data() + size;
         cursor += sizeof event + event.len) {
      std::memcpy(&event, cursor, sizeof event);
      const std::string_view file_name =
          strip_wal_suffix(event.len > 0 ? cursor + sizeof event : "");
      if (event.wd == site_watch_ && file_name == site_file_name_)
        recently_changed_[""] = Clock::now();
      const std::string_view user =
          event.wd == users_watch_ ? multiuser::parse_user_key(file_name) : "";
      if (!user.empty()) recently_changed_[std::string(user)] = Clock::now();
      if ((event.mask & (IN_Q_OVERFLOW | IN_IGNORED)) == 0) continue;
      is_complete = false;
      site_watch_ = users_watch_ = -1;
    }
  }
  return is_complete;
}

void StoreWatcher::compare_file_times() {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  for (const std::string& owner : list_owners()) file_times_.try_emplace(owner, -1);
  for (auto& [owner, previous_time] : file_times_) {
    const std::int64_t time = store::get_modification_time(get_store_path(owner));
    const std::chrono::nanoseconds age = std::clamp<std::chrono::nanoseconds>(
        now - std::chrono::nanoseconds(time), 0s, kMaxCommitDelay);
    if (time != previous_time) recently_changed_.try_emplace(owner, Clock::now() - age);
    previous_time = time;
  }
}

}  // namespace chaff::cluster
