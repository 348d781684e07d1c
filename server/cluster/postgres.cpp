#include "server/cluster/postgres.hpp"

#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <cerrno>
#include <format>
#include <system_error>

#include "base/common/ascii.hpp"
#include "base/common/endian.hpp"

namespace chaff::cluster {
namespace {

// PostgreSQL's built-in type OIDs.
constexpr unsigned kByteaOid = 17;
constexpr unsigned kBigintOid = 20;
constexpr unsigned kByteaArrayOid = 1001;
constexpr unsigned kBigintArrayOid = 1016;
constexpr int kBinaryFormat = 1;

template <typename Integer>
void append_big_endian(std::string& bytes, Integer value) {
  value = to_big_endian(value);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Fields: dimension count (1), has-nulls flag (0), element type OID, element count, and lower bound
// (1).
std::string encode_array_header(unsigned element_oid, std::size_t element_count) {
  std::string bytes;
  for (const unsigned header_field :
       {1U, 0U, element_oid, static_cast<unsigned>(element_count), 1U})
    append_big_endian(bytes, header_field);
  return bytes;
}

}  // namespace

Parameter::Parameter(std::int64_t number) : type_oid(kBigintOid) {
  append_big_endian(encoded, number);
}

Parameter::Parameter(std::string_view bytes) : type_oid(kByteaOid), encoded(bytes) {}

Parameter::Parameter(const std::vector<std::int64_t>& numbers)
    : type_oid(kBigintArrayOid), encoded(encode_array_header(kBigintOid, numbers.size())) {
  for (const std::int64_t number : numbers) {
    append_big_endian(encoded, std::uint32_t{sizeof number});
    append_big_endian(encoded, number);
  }
}

Parameter::Parameter(const std::vector<std::string_view>& strings)
    : type_oid(kByteaArrayOid), encoded(encode_array_header(kByteaOid, strings.size())) {
  for (const std::string_view bytes : strings) {
    append_big_endian(encoded, static_cast<std::uint32_t>(bytes.size()));
    encoded += bytes;
  }
}

ResultSet::ResultSet(pg_result* result) : result_(result, PQclear) {}

int ResultSet::size() const { return PQntuples(result_.get()); }

bool ResultSet::is_null(int row, int column) const {
  return PQgetisnull(result_.get(), row, column) != 0;
}

std::string_view ResultSet::get_bytes(int row, int column) const {
  if (is_null(row, column)) return {};
  return {PQgetvalue(result_.get(), row, column),
          static_cast<std::size_t>(PQgetlength(result_.get(), row, column))};
}

std::int64_t ResultSet::get_int64(int row, int column) const {
  std::int64_t value = 0;
  get_bytes(row, column).copy(reinterpret_cast<char*>(&value), sizeof value);
  return to_big_endian(value);
}

void validate_url(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parsed_options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  // An unescaped "@" or "/" in the password would make libpq parse part of it as the host, which
  // appears in error messages.
  const std::string_view after_scheme =
      std::string_view(url).substr(std::min(url.find("://"), url.size()));
  const std::size_t at_sign_offset = after_scheme.rfind('@');
  const bool is_ambiguous =
      at_sign_offset != ascii::npos && after_scheme.find_first_of("/@", 3) < at_sign_offset;
  if (!parsed_options || after_scheme.empty() || is_ambiguous) {
    throw Error(ErrorKind::usage,
                "--cluster takes a libpq URL, with any @ or / in a value encoded as %40 or %2F");
  }
}

PostgresConnection::PostgresConnection(const std::string& url) : connection_(nullptr, PQfinish) {
  // The URL comes last, so that it can override these defaults.
  const std::array<const char*, 8> keywords{"connect_timeout",
                                            "keepalives_idle",
                                            "keepalives_interval",
                                            "tcp_user_timeout",
                                            "application_name",
                                            "target_session_attrs",
                                            "dbname",
                                            nullptr};
  const std::array<const char*, 8> values{"5",      "10",         "2",         "15000",
                                          "chaffd", "read-write", url.c_str(), nullptr};
  connection_.reset(PQconnectdbParams(keywords.data(), values.data(), 1));
  if (PQstatus(connection_.get()) != CONNECTION_OK || PQsetnonblocking(connection_.get(), 1) != 0)
    throw_connection_error();
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
}

ResultSet PostgresConnection::execute(const char* sql, const std::vector<Parameter>& parameters) {
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> sizes;
  for (const auto& [type_oid, encoded] : parameters) {
    types.push_back(type_oid);
    values.push_back(encoded.data());
    sizes.push_back(static_cast<int>(encoded.size()));
  }
  const std::vector<int> formats(parameters.size(), kBinaryFormat);
  if (PQsendQueryParams(connection_.get(), sql, static_cast<int>(parameters.size()), types.data(),
                        values.data(), sizes.data(), formats.data(), kBinaryFormat) == 0)
    throw_connection_error();
  return receive_result();
}

// A server that hangs in a transaction must not block the others for long, and a backend whose
// client has timed out must not remain in a lock's queue.
void PostgresConnection::begin_transaction(Isolation isolation) {
  const std::string script = std::format(
      "BEGIN ISOLATION LEVEL {}; SET LOCAL jit = off; "
      "SET LOCAL idle_in_transaction_session_timeout = '{}'; SET LOCAL lock_timeout = '{}'",
      isolation == Isolation::read_committed ? "READ COMMITTED" : "REPEATABLE READ", kCallTimeout,
      kCallTimeout * 2);
  if (PQsendQuery(connection_.get(), script.c_str()) == 0) throw_connection_error();
  receive_result();
}

void PostgresConnection::commit_transaction() {
  execute("COMMIT");
  timeout_ = kCallTimeout;
}

ResultSet PostgresConnection::receive_result() {
  for (int flush_status = 0; (flush_status = PQflush(connection_.get())) != 0;) {
    if (flush_status < 0) throw_connection_error();
    wait_for_socket(POLLIN | POLLOUT);
  }
  for (ResultSet rows(nullptr);;) {
    while (PQisBusy(connection_.get()) != 0) wait_for_socket(POLLIN);
    pg_result* result = PQgetResult(connection_.get());
    if (result == nullptr) return rows;
    rows = ResultSet(result);
    const ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) throw_connection_error();
  }
}

// TCP keepalives detect a dead host, but not a hung backend, whose kernel still answers them.
void PostgresConnection::wait_for_socket(short events) {
  pollfd poll_request{PQsocket(connection_.get()), events, 0};
  if (poll_request.fd < 0) throw_connection_error();
  const int ready_count =
      ::poll(&poll_request, 1, static_cast<int>(std::chrono::milliseconds(timeout_).count()));
  if (ready_count == 0)
    throw TimeoutError(std::format("PostgreSQL: no response within the timeout of {}", timeout_));
  if (ready_count < 0 && errno != EINTR)
    throw ConnectionError("PostgreSQL: poll: " + std::generic_category().message(errno));
  if (PQconsumeInput(connection_.get()) == 0) throw_connection_error();
}

void PostgresConnection::throw_connection_error() const {
  throw ConnectionError("PostgreSQL: " + std::string(ascii::trim(ascii::get_first_line(
                                             PQerrorMessage(connection_.get())))));
}

}  // namespace chaff::cluster
