#pragma once

// A minimal libpq wrapper. Values are transferred in binary format, as bigint or bytea.

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/common/error.hpp"

struct pg_conn;
struct pg_result;

namespace chaff::cluster {

/// The connection failed and cannot be reused. The message never contains the password.
class ConnectionError : public Error {
 public:
  explicit ConnectionError(const std::string& message) : Error(ErrorKind::temporary, message) {}
};

/// The server neither sent nor accepted data for the duration of the timeout.
class TimeoutError : public ConnectionError {
 public:
  using ConnectionError::ConnectionError;
};

inline constexpr std::chrono::seconds kCallTimeout{20};

enum class Isolation : std::uint8_t { read_committed, repeatable_read };

/// A bound parameter of an SQL statement.
struct Parameter {
  Parameter(std::int64_t number);
  Parameter(std::string_view bytes);
  Parameter(const std::vector<std::int64_t>& numbers);
  Parameter(const std::vector<std::string_view>& strings);

  unsigned type_oid;
  std::string encoded;
};

class ResultSet {
 public:
  explicit ResultSet(pg_result* result);

  [[nodiscard]] int size() const;
  [[nodiscard]] bool is_null(int row, int column) const;
  [[nodiscard]] std::string_view get_bytes(int row, int column) const;
  /// Returns 0 for NULL.
  [[nodiscard]] std::int64_t get_int64(int row, int column) const;

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

/// Throws unless `url` is a valid and unambiguous libpq URL. The error does not quote `url`, which
/// may contain a password.
void validate_url(const std::string& url);

/// One PostgreSQL connection. Any failure throws `ConnectionError`. It sets no session state, so a
/// pooler may give each transaction another backend.
class PostgresConnection {
 public:
  explicit PostgresConnection(const std::string& url);

  ResultSet execute(const char* sql, const std::vector<Parameter>& parameters = {});

  void begin_transaction(Isolation isolation = Isolation::read_committed);
  /// Replaces `kCallTimeout` until the end of the transaction.
  void set_transaction_timeout(std::chrono::seconds timeout) { timeout_ = timeout; }
  void commit_transaction();

 private:
  /// Completes the call that was just sent, and returns its last result.
  ResultSet receive_result();
  void wait_for_socket(short events);
  [[noreturn]] void throw_connection_error() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::chrono::seconds timeout_ = kCallTimeout;
};

}  // namespace chaff::cluster
