#pragma once

// A wrapper for the subset of SQLite's API that the store uses, with RAII and exceptions.

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/common/error.hpp"
#include "base/io/file.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace chaff::store {

class Database;

/// The file is not a database, or contains data that no version of chaff writes.
class CorruptionError : public Error {
 public:
  CorruptionError(std::string_view path, std::string_view cause)
      : Error(ErrorKind::invalid_data, path, cause) {}
};

/// Another connection holds the lock. A retry may succeed.
class BusyError : public Error {
 public:
  explicit BusyError(const std::string& path)
      : Error(ErrorKind::temporary, path, "the store is locked by another process") {}
};

/// Bytes to bind as a blob. A plain string is bound as text.
struct Blob {
  std::string_view bytes;
};

/// One execution of a prepared statement. Bound values must outlive it, and returned views are
/// valid until the next `step`.
class Query {
 public:
  Query(Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
  Query(Query&& other) noexcept;
  Query& operator=(Query&&) = delete;
  ~Query();

  /// Advances to the next row. Returns false if there is none.
  bool step();

  [[nodiscard]] std::int64_t get_integer(int column) const;
  [[nodiscard]] double get_real(int column) const;
  [[nodiscard]] std::string_view get_bytes(int column) const;
  [[nodiscard]] bool is_null(int column) const;

  /// Throws `CorruptionError` unless the last column is the checksum of the others.
  void verify_row(std::string_view table_name) const;

  void bind(int position, std::int64_t value);
  void bind(int position, std::string_view text);
  void bind(int position, Blob blob);
  void bind_real(int position, double value);

 private:
  Database& database_;
  sqlite3_stmt* statement_;
};

enum class Access : std::uint8_t {
  read,
  write,
  /// Reads without initializing the log's shared index, which starts faster. The -wal and -shm
  /// files must exist, and no other connection of this process may write.
  read_without_index,
  /// Reads without locks or -wal and -shm files. Correct only if there is no concurrent writer.
  read_immutable,
};

/// One connection, for one thread at a time. Failures throw an `Error` that names the file.
class Database {
 public:
  /// An empty `path` opens a temporary database that is deleted on close.
  Database(std::string path, Access access);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  /// `sql` must have static storage duration: its address is the key in the cache of prepared
  /// statements.
  template <typename... Values>
  Query query(const char* sql, const Values&... values) {
    Query result(*this, prepare_statement(sql));
    [[maybe_unused]] int position = 0;
    (result.bind(++position, values), ...);
    return result;
  }

  template <typename... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).step();
  }

  /// Returns the first column of the first row, or 0 if there is no row.
  template <typename... Values>
  std::int64_t query_integer(const char* sql, const Values&... values) {
    Query result = query(sql, values...);
    return result.step() ? result.get_integer(0) : 0;
  }

  void run_script(const std::string& sql);
  /// Like `run_script`, but returns false on error instead of throwing.
  bool try_run_script(const char* sql) noexcept;

  /// Sets how long to wait for another process's lock.
  void set_busy_timeout(std::chrono::milliseconds timeout);

  /// Keeps `lock` open until the connection has closed.
  void hold_lock(std::unique_ptr<File> lock) { lock_ = std::move(lock); }

  /// The store's format version at the start of the last transaction; 0 if it has no schema.
  [[nodiscard]] int get_format_version() const { return format_version_; }
  void set_format_version(int version) { format_version_ = version; }
  /// False for format version 1, whose counts also have no override row.
  [[nodiscard]] bool has_checksums() const { return format_version_ != 1; }

  [[nodiscard]] bool has_row_checksums() const { return format_version_ >= 3; }

  /// Replaces the contents of this database with `source`, in one transaction.
  void copy_from(Database& source);

  [[nodiscard]] std::int64_t get_last_row_id() const;
  [[nodiscard]] const std::string& get_path() const { return path_; }

  /// Whether the last error was caused by another process's lock.
  [[nodiscard]] bool is_last_error_busy() const;
  /// Throws the connection's last error.
  [[noreturn]] void throw_last_error() const;
  [[nodiscard]] CorruptionError make_corruption_error(std::string_view detail) const;

 private:
  sqlite3_stmt* prepare_statement(const char* sql);

  std::string path_;
  std::unique_ptr<File> lock_;
  int format_version_ = 0;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
};

/// Rolls back unless it is committed. A reader sees one snapshot throughout, and never waits for a
/// writer. Writers are serialized.
class Transaction {
 public:
  Transaction(Database& database, Access access);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Database& database_;
  bool is_open_ = true;
};

}  // namespace chaff::store
