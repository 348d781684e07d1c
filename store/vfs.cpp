#include "store/vfs.hpp"

#include <sqlite3.h>

namespace chaff::store {
namespace {

constexpr sqlite3_int64 kLogHeaderBytes = 32;

sqlite3_vfs* system_vfs = nullptr;
// SQLite's Unix VFS uses one method table for all logs.
const sqlite3_io_methods* system_log_methods = nullptr;

int get_log_size_without_header(sqlite3_file* file, sqlite3_int64* size) {
  const int status = system_log_methods->xFileSize(file, size);
  if (status == SQLITE_OK && *size == kLogHeaderBytes) *size = 0;
  return status;
}

int open_vfs_file(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags,
                  int* actual_flags) {
  const int status = system_vfs->xOpen(system_vfs, name, file, flags, actual_flags);
  if (status != SQLITE_OK || (flags & SQLITE_OPEN_WAL) == 0) return status;
  static const sqlite3_io_methods kLogMethods = [file] {
    system_log_methods = file->pMethods;
    sqlite3_io_methods methods = *system_log_methods;
    methods.xFileSize = get_log_size_without_header;
    return methods;
  }();
  file->pMethods = &kLogMethods;
  return status;
}

}  // namespace

bool register_store_vfs() {
  system_vfs = sqlite3_vfs_find(nullptr);
  static sqlite3_vfs vfs = *system_vfs;
  vfs.zName = "chaff";
  vfs.xOpen = open_vfs_file;
  return sqlite3_vfs_register(&vfs, 1) == SQLITE_OK;
}

}  // namespace chaff::store
