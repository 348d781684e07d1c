#include "store/sqlite.hpp"

#include <sqlite3.h>

#include <array>
#include <bit>
#include <format>
#include <span>
#include <system_error>
#include <utility>

#include "base/common/ascii.hpp"
#include "base/common/hash.hpp"
#include "store/format_adapter.hpp"
#include "store/serialization.hpp"
#include "store/vfs.hpp"

namespace chaff::store {
namespace {

// Uses a URI so that SQLite never interprets `path` as one of its special names.
std::string make_file_uri(std::string_view path, Access access) {
  std::string uri = path.empty() || path.starts_with('/') ? "file:" : "file:./";
  for (const char c : path) {
    const bool is_unescaped = ascii::is_alnum(c) || (c == '/' && !uri.ends_with('/')) || c == '.';
    uri += is_unescaped ? std::string(1, c) : std::format("%{:02X}", static_cast<unsigned char>(c));
  }
  if (access == Access::read_without_index) return uri + "?readonly_shm=1";
  return access == Access::read_immutable ? uri + "?immutable=1" : uri;
}

// Returns the checksum of a row, given `checksum` of its preceding values.
std::uint64_t add_to_row_checksum(std::uint64_t checksum, sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  const std::uint64_t seed = checksum + static_cast<std::uint64_t>(type);
  if (type == SQLITE_INTEGER) {
    const auto bytes =
        std::bit_cast<std::array<char, 8>>(to_little_endian(sqlite3_value_int64(value)));
    return compute_stable_hash({bytes.data(), bytes.size()}, seed);
  }
  const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return compute_stable_hash({bytes, static_cast<std::size_t>(sqlite3_value_bytes(value))}, seed);
}

void compute_row_checksum(sqlite3_context* context, int value_count, sqlite3_value** values) {
  const std::uint64_t checksum =
      std::ranges::fold_left(std::span(values, static_cast<std::size_t>(value_count)),
                             std::uint64_t{0}, add_to_row_checksum);
  sqlite3_result_int64(context, static_cast<std::int64_t>(checksum));
}

bool configure_library() {
  // Memory statistics cost a lock per allocation, and each preallocated page costs a page fault.
  return sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0) == SQLITE_OK &&
         sqlite3_config(SQLITE_CONFIG_PAGECACHE, nullptr, 0, 0) == SQLITE_OK &&
         register_store_vfs();
}

}  // namespace

Query::Query(Query&& other) noexcept
    : database_(other.database_), statement_(std::exchange(other.statement_, nullptr)) {}

Query::~Query() { sqlite3_reset(statement_); }

bool Query::step() {
  const int status = sqlite3_step(statement_);
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.throw_last_error();
  return status == SQLITE_ROW;
}

std::int64_t Query::get_integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

double Query::get_real(int column) const { return sqlite3_column_double(statement_, column); }

std::string_view Query::get_bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (data == nullptr) return {};
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

bool Query::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

void Query::verify_row(std::string_view table_name) const {
  if (!database_.has_row_checksums()) return;
  const int last_column = sqlite3_column_count(statement_) - 1;
  std::uint64_t checksum = 0;
  for (int column = 0; column < last_column; ++column)
    checksum = add_to_row_checksum(checksum, sqlite3_column_value(statement_, column));
  if (static_cast<std::int64_t>(checksum) == get_integer(last_column)) return;
  throw database_.make_corruption_error(
      std::format("checksum mismatch in table {}; \"chaff check\" names the row, and \"chaff "
                  "refit\" removes it",
                  table_name));
}

void Query::bind(int position, std::int64_t value) {
  sqlite3_bind_int64(statement_, position, value);
}

void Query::bind_real(int position, double value) {
  sqlite3_bind_double(statement_, position, value);
}

// A null pointer would bind NULL instead of an empty value.
void Query::bind(int position, std::string_view text) {
  const char* data = text.empty() ? "" : text.data();
  sqlite3_bind_text64(statement_, position, data, text.size(), nullptr, SQLITE_UTF8);
}

void Query::bind(int position, Blob blob) {
  const char* data = blob.bytes.empty() ? "" : blob.bytes.data();
  sqlite3_bind_blob64(statement_, position, data, blob.bytes.size(), nullptr);
}

Database::Database(std::string path, Access access)
    : path_(std::move(path)), connection_(nullptr, sqlite3_close_v2) {
  [[maybe_unused]] static const bool is_configured = configure_library();
  const int open_flags = access == Access::write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(make_file_uri(path_, access).c_str(), &connection,
                                     open_flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (status != SQLITE_OK) throw_last_error();
  // A checkpoint on close would briefly block readers, and delete the -wal and -shm files, which a
  // user without write access to the directory needs.
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  if (sqlite3_create_function(connection, "row_checksum", -1, SQLITE_UTF8, nullptr,
                              compute_row_checksum, nullptr, nullptr) != SQLITE_OK)
    throw_last_error();
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
}

sqlite3_stmt* Database::prepare_statement(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr &&
      sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr) != SQLITE_OK) {
    throw_last_error();
  }
  return statement;
}

void Database::run_script(const std::string& sql) {
  if (!try_run_script(sql.c_str())) throw_last_error();
}

bool Database::try_run_script(const char* sql) noexcept {
  return sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Database::set_busy_timeout(std::chrono::milliseconds timeout) {
  sqlite3_busy_timeout(connection_.get(), static_cast<int>(timeout.count()));
}

void Database::copy_from(Database& source) {
  sqlite3_backup* backup =
      sqlite3_backup_init(connection_.get(), "main", source.connection_.get(), "main");
  if (backup == nullptr) throw_last_error();
  const int status = sqlite3_backup_step(backup, -1);
  if (sqlite3_backup_finish(backup) != SQLITE_OK || status != SQLITE_DONE) throw_last_error();
}

std::int64_t Database::get_last_row_id() const {
  return sqlite3_last_insert_rowid(connection_.get());
}

bool Database::is_last_error_busy() const {
  return sqlite3_errcode(connection_.get()) == SQLITE_BUSY;
}

void Database::throw_last_error() const {
  const auto make_error = [this](ErrorKind kind, std::string_view cause) {
    return Error(kind, path_.empty() ? "temporary store" : path_, cause);
  };
  const std::string cause = sqlite3_errmsg(connection_.get());
  const int system_errno = sqlite3_system_errno(connection_.get());
  switch (sqlite3_errcode(connection_.get())) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED: throw BusyError(path_);
    case SQLITE_NOTADB: throw CorruptionError(path_, "is not a chaff store, or is corrupt");
    case SQLITE_ERROR:
    case SQLITE_CORRUPT: throw make_corruption_error(cause);
    case SQLITE_FULL: throw make_error(ErrorKind::io, "the disk is full");
    case SQLITE_NOMEM: throw make_error(ErrorKind::out_of_memory, cause);
    case SQLITE_READONLY:
      throw make_error(ErrorKind::permission_denied, "the store or its directory is read-only");
    case SQLITE_CANTOPEN:
      throw make_error(ErrorKind::permission_denied,
                       "cannot open the store or its -wal and -shm files: " +
                           std::generic_category().message(system_errno));
    case SQLITE_IOERR:
      if (system_errno == 0 && sqlite3_extended_errcode(connection_.get()) == SQLITE_IOERR_WRITE) {
        throw make_error(ErrorKind::io,
                         "cannot write to the disk; a quota or a file size limit may be exceeded");
      }
      [[fallthrough]];
    default:
      if (system_errno == 0) throw make_error(ErrorKind::io, cause);
      throw make_error(ErrorKind::io, cause + ": " + std::generic_category().message(system_errno));
  }
}

CorruptionError Database::make_corruption_error(std::string_view detail) const {
  return {path_, std::format("the store is corrupt ({})", detail)};
}

Transaction::Transaction(Database& database, Access access) : database_(database) {
  try {
    // The adapter's views must be committed, or the rollback that ends a read would remove them.
    for (;; database_.run("COMMIT")) {
      database_.run(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
      if (!adapt_to_format_version(database_)) return;
    }
  } catch (...) {
    database_.try_run_script("ROLLBACK");
    throw;
  }
}

Transaction::~Transaction() {
  if (is_open_) database_.try_run_script("ROLLBACK");
}

void Transaction::commit() {
  database_.run("COMMIT");
  is_open_ = false;
}

}  // namespace chaff::store
