#include "store/open.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <thread>

#include "base/io/file.hpp"
#include "store/schema.hpp"

namespace chaff::store {
namespace {

using namespace std::chrono_literals;

constexpr off_t kMaxIdleLogBytes = 256 << 10;

Error make_missing_store_error(const std::string& path) {
  return {ErrorKind::not_found, path, "there is no store yet; run \"chaff train\" first"};
}

void require_file(const std::string& path, int access_mode) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0)
    throw errno == ENOENT ? make_missing_store_error(path) : make_file_error(path);
  if (!S_ISREG(status.st_mode))
    throw Error(ErrorKind::not_found, path, "is not a regular file, so it cannot be a store");
  if (::faccessat(AT_FDCWD, path.c_str(), access_mode, AT_EACCESS) != 0)
    throw make_file_error(path);
}

// SQLite creates the -wal and -shm files beside the canonical path, not beside a symbolic link.
std::string get_sidecar_path(const std::string& path, const char* suffix) {
  return std::filesystem::canonical(path).string() + suffix;
}

std::int64_t get_log_size(const std::string& path) {
  struct stat status{};
  return ::stat(get_sidecar_path(path, "-wal").c_str(), &status) == 0 ? status.st_size : 0;
}

// Copies the store's group and mode, so that "chmod" and "chgrp" on the store alone suffice to
// share it.
void copy_permissions_to_sidecars(const std::string& path) {
  struct stat store_status{};
  if (::stat(path.c_str(), &store_status) != 0) return;
  for (const char* suffix : {"-wal", "-shm"}) {
    const std::string sidecar_path = get_sidecar_path(path, suffix);
    struct stat sidecar_status{};
    if (::lstat(sidecar_path.c_str(), &sidecar_status) != 0 || !S_ISREG(sidecar_status.st_mode))
      continue;
    const bool has_same_group =
        sidecar_status.st_gid == store_status.st_gid ||
        ::lchown(sidecar_path.c_str(), static_cast<uid_t>(-1), store_status.st_gid) == 0;
    if (has_same_group && sidecar_status.st_mode != store_status.st_mode) {
      ::fchmodat(AT_FDCWD, sidecar_path.c_str(), store_status.st_mode & kPermissionBits,
                 AT_SYMLINK_NOFOLLOW);
    }
  }
}

std::unique_ptr<Database> open_reader(const std::string& path, Access access) {
  auto database = std::make_unique<Database>(path, access);
  database->set_busy_timeout(kReaderTimeout);
  {
    const Transaction read_transaction(*database, Access::read);
    if (!has_schema(*database)) throw make_missing_store_error(path);
    // For the delivery hook, allocating memory costs more than rereading a page.
    database->run("PRAGMA cache_size = 8");
  }
  return database;
}

// SQLite does not wait for the lock that this pragma needs, and several first training runs may
// race for it.
void enable_write_ahead_log(Database& database, std::chrono::milliseconds busy_timeout) {
  const auto deadline = std::chrono::steady_clock::now() + busy_timeout;
  while (!database.try_run_script("PRAGMA journal_mode = WAL")) {
    if (!database.is_last_error_busy() || std::chrono::steady_clock::now() > deadline)
      database.throw_last_error();
    std::this_thread::sleep_for(5ms);
  }
}

// SQLite up to 3.51.2 can lose a commit that resets the log while another connection starts a
// checkpoint: the "WAL-reset bug" of its WAL documentation. A writer therefore holds this lock from
// before its first transaction until after its checkpoint. The lock is on the log because closing
// any descriptor of the other two files would release SQLite's locks on them.
std::unique_ptr<File> acquire_writer_lock(const std::string& path,
                                          std::chrono::milliseconds busy_timeout) {
  auto log_file = std::make_unique<File>(get_sidecar_path(path, "-wal"), O_RDWR | O_NOFOLLOW);
  const auto deadline = std::chrono::steady_clock::now() + busy_timeout;
  while (true) {
    struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (::fcntl(log_file->get_descriptor(), F_OFD_SETLK, &lock) == 0) break;
    if ((errno != EAGAIN && errno != EACCES) ||
        ::fcntl(log_file->get_descriptor(), F_OFD_GETLK, &lock) != 0)
      throw make_file_error(path);
    // Only a process with write access can hold a write lock. A read lock is not a writer's, and
    // must not stop training; SQLite still serializes the transactions.
    if (lock.l_type == F_RDLCK) break;
    if (std::chrono::steady_clock::now() >= deadline) throw BusyError(path);
    std::this_thread::sleep_for(2ms);
  }
  return log_file;
}

// A reader without the shared index would have to scan the entire log that a killed writer left.
void clear_abandoned_log(const std::string& path) noexcept {
  try {
    checkpoint_log(*open_for_writing(path, IfMissing::fail, 0ms));
  } catch (const std::exception&) {
    return;  // The writer is still running, or write access is denied. Reads still work.
  }
}

}  // namespace

std::unique_ptr<Database> open_for_reading(const std::string& path, Access access) {
  require_file(path, R_OK);
  struct stat log_status{};
  const bool has_sidecars =
      ::stat((path + "-wal").c_str(), &log_status) == 0 && path_exists(path + "-shm");
  if (access == Access::read_without_index && log_status.st_size > kMaxIdleLogBytes)
    clear_abandoned_log(path);
  try {
    return open_reader(path, has_sidecars ? access : Access::read);
  } catch (const Error& error) {
    // A copy of the store without its sidecar files, in a directory where they cannot be created.
    if (error.get_kind() != ErrorKind::permission_denied || get_log_size(path) > 0) throw;
    return open_reader(path, Access::read_immutable);
  }
}

std::unique_ptr<Database> open_if_exists(const std::string& path) {
  try {
    return path_exists(path) ? open_for_reading(path) : nullptr;
  } catch (const Error& error) {
    if (error.get_kind() != ErrorKind::not_found) throw;
    return nullptr;
  }
}

std::unique_ptr<Database> open_for_writing(const std::string& path, IfMissing if_missing,
                                           std::chrono::milliseconds busy_timeout) {
  if (!path.empty()) {
    if (if_missing == IfMissing::create) create_private_file(path);
    require_file(path, R_OK | W_OK);
    copy_permissions_to_sidecars(path);
  }
  auto database = std::make_unique<Database>(path, Access::write);
  database->set_busy_timeout(busy_timeout);
  {
    const Transaction read_transaction(*database, Access::read);
    if (!has_schema(*database) && if_missing == IfMissing::fail)
      throw make_missing_store_error(path);
    if (is_export(*database))
      throw Error(ErrorKind::permission_denied, path,
                  "is an export, which is read-only; train the store that it came from");
  }
  if (path.empty()) {
    database->run_script("PRAGMA cache_size = -200000");
  } else {
    enable_write_ahead_log(*database, busy_timeout);
    database->query_integer("PRAGMA user_version");  // Any read creates the log.
    database->hold_lock(acquire_writer_lock(path, busy_timeout));
    database->run_script(
        "PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST; PRAGMA wal_autocheckpoint = 0");
    set_cache_size(*database, CacheSize::small);
  }
  return database;
}

void set_cache_size(Database& database, CacheSize cache_size) {
  if (database.get_path().empty()) return;  // A temporary store is held in its cache.
  // Up to 2,000 dirty pages stay in memory, regardless of the cache size.
  database.run_script(cache_size == CacheSize::small
                          ? "PRAGMA cache_size = 64; PRAGMA cache_spill = 2000"
                          : "PRAGMA cache_size = 2000");
}

void checkpoint_log(Database& database) noexcept {
  database.set_busy_timeout(100ms);
  database.try_run_script("PRAGMA wal_checkpoint(TRUNCATE)");
}

void require_writable(const std::string& path) {
  require_file(path, R_OK | W_OK);
  copy_permissions_to_sidecars(path);
  for (const char* suffix : {"-wal", "-shm"}) {
    const std::string sidecar_path = get_sidecar_path(path, suffix);
    const std::string required_path = path_exists(sidecar_path)
                                          ? sidecar_path
                                          : sidecar_path.substr(0, sidecar_path.rfind('/') + 1);
    if (::faccessat(AT_FDCWD, required_path.c_str(), W_OK, AT_EACCESS) != 0)
      throw make_file_error(required_path);
  }
}

std::int64_t get_modification_time(const std::string& path) {
  std::int64_t latest_time = 0;
  for (const char* suffix : {"", "-wal"}) {
    struct stat status{};
    if (::stat((path + suffix).c_str(), &status) != 0) continue;
    latest_time = std::max<std::int64_t>(
        latest_time, status.st_mtim.tv_sec * std::nano::den + status.st_mtim.tv_nsec);
  }
  return latest_time;
}

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

void create_private_file(const std::string& path) {
  if (path_exists(path)) return;
  create_private_directories(std::filesystem::path(path).parent_path());
  const File created_file(path, O_WRONLY | O_CREAT);
  inherit_owner(path);
}

}  // namespace chaff::store
