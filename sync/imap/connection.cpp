#include "sync/imap/connection.hpp"

#include <fcntl.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <array>
#include <format>
#include <string_view>
#include <utility>

#include "sync/imap/errors.hpp"

namespace chaff::imap {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::system_clock;

// Maximum delay before a wait detects a signal or a resume from system suspend.
constexpr std::chrono::milliseconds kWaitPollInterval{500};
// Connect timeout for every address except the last, since an unreachable IPv6 address often does
// not respond.
constexpr std::chrono::seconds kAddressTimeout{10};

// Empty until the asynchronous operation completes.
using AsyncResult = std::optional<error_code>;

asio::ssl::context make_tls_context(const std::string& ca_file) {
  asio::ssl::context context(asio::ssl::context::tls_client);
  context.set_verify_mode(asio::ssl::verify_peer);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  if (ca_file.empty()) {
    context.set_default_verify_paths();
  } else if (SSL_CTX_load_verify_file(context.native_handle(), ca_file.c_str()) != 1) {
    throw Error(ErrorKind::config, ca_file + ": cannot load CA certificates in PEM format");
  }
  return context;
}

}  // namespace

struct Connection::Socket {
  explicit Socket(const ConnectionOptions& connection_options)
      : options(connection_options), context(make_tls_context(connection_options.ca_file)) {}

  bool wait_for_completion(const AsyncResult& async_result, Clock::time_point deadline) {
    while (!async_result) {
      if (options.is_stopping != nullptr && *options.is_stopping) throw CancelledError();
      const auto remaining_time = deadline - Clock::now();
      if (remaining_time.count() <= 0) return false;
      io_context.restart();
      io_context.run_one_for(std::min<Clock::duration>(remaining_time, kWaitPollInterval));
    }
    return true;
  }

  [[nodiscard]] ConnectionError make_timeout_error() const {
    return ConnectionError(
        std::format("timeout: no response from the server for {} s", options.timeout.count()));
  }

  // Appends received bytes to `buffer`. Returns false if none arrive by `deadline`; the read then
  // stays pending for the next call.
  bool read(std::string& buffer, Clock::time_point deadline) {
    const auto on_read = [this](error_code error, std::size_t size) {
      read_result = error;
      chunk_size = size;
    };
    if (!std::exchange(is_reading, true)) {
      read_result.reset();
      is_encrypted ? stream.async_read_some(asio::buffer(chunk), on_read)
                   : stream.next_layer().async_read_some(asio::buffer(chunk), on_read);
    }
    if (!wait_for_completion(read_result, deadline)) return false;
    is_reading = false;
    if (*read_result) throw ConnectionError("the connection was lost: " + read_result->message());
    buffer.append(chunk.data(), chunk_size);
    return true;
  }

  auto make_completion_handler() {
    operation_result.reset();
    return [this](error_code error, auto... /*size*/) { operation_result = error; };
  }

  error_code connect(const tcp::endpoint& endpoint, std::chrono::seconds timeout) {
    tcp::socket& tcp_socket = stream.next_layer();
    tcp_socket.close();
    tcp_socket.async_connect(endpoint, make_completion_handler());
    if (wait_for_completion(operation_result, Clock::now() + timeout)) return *operation_result;
    tcp_socket.close();
    wait_for_completion(operation_result, Clock::time_point::max());
    return asio::error::timed_out;
  }

  const ConnectionOptions& options;
  asio::io_context io_context{1};
  asio::ssl::context context;
  asio::ssl::stream<tcp::socket> stream{io_context, context};
  bool is_encrypted = false;
  bool is_on_loopback = false;
  bool is_reading = false;
  AsyncResult read_result;
  AsyncResult operation_result;
  std::array<char, 64 << 10> chunk{};
  std::size_t chunk_size = 0;
};

Connection::Connection(ConnectionOptions options)
    : options_(std::move(options)), socket_(std::make_unique<Socket>(options_)) {
  const Url& url = options_.url;
  error_code error;
  const auto addresses =
      tcp::resolver(socket_->io_context)
          .resolve(url.host, std::to_string(url.port), tcp::resolver::numeric_service, error);
  std::size_t remaining_address_count = addresses.size();
  for (const auto& address : addresses) {
    error = socket_->connect(address.endpoint(),
                             --remaining_address_count == 0 ? options_.timeout : kAddressTimeout);
    socket_->is_on_loopback = address.endpoint().address().is_loopback();
    if (!error) break;
  }
  if (error)
    throw ConnectionError(
        std::format("cannot reach {} at port {}: {}", url.host, url.port, error.message()));
  tcp::socket& tcp_socket = socket_->stream.next_layer();
  std::ignore = tcp_socket.set_option(tcp::no_delay(true), error);
  ::fcntl(tcp_socket.native_handle(), F_SETFD, FD_CLOEXEC);  // Not for the password command.
  if (url.uses_implicit_tls) start_tls();
}

Connection::~Connection() = default;

void Connection::start_tls() {
  // Buffered plaintext may have been injected by a man in the middle, and would be parsed as the
  // first response over TLS.
  if (consumed_bytes_ != receive_buffer_.size())
    throw UntrustedServerError("the server sent unexpected plaintext after accepting STARTTLS");
  SSL* tls = socket_->stream.native_handle();
  std::string host = options_.url.host;
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) != 1) {
    if (SSL_set1_host(tls, host.c_str()) != 1)
      throw UntrustedServerError(host + ": invalid host name");
    SSL_ctrl(tls, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host.data());
  }
  socket_->stream.async_handshake(asio::ssl::stream_base::client,
                                  socket_->make_completion_handler());
  if (!socket_->wait_for_completion(socket_->operation_result, Clock::now() + options_.timeout))
    throw socket_->make_timeout_error();
  if (const auto verify_result = SSL_get_verify_result(tls); verify_result != X509_V_OK) {
    throw UntrustedServerError(std::format("the certificate of {} is not trusted: {}", host,
                                           X509_verify_cert_error_string(verify_result)));
  }
  if (*socket_->operation_result)
    throw ConnectionError("TLS handshake failed: " + socket_->operation_result->message());
  socket_->is_encrypted = true;
}

bool Connection::is_encrypted() const { return socket_->is_encrypted; }
bool Connection::is_on_loopback() const { return socket_->is_on_loopback; }

void Connection::send(std::string_view bytes) {
  Socket& socket = *socket_;
  socket.is_encrypted
      ? asio::async_write(socket.stream, asio::buffer(bytes), socket.make_completion_handler())
      : asio::async_write(socket.stream.next_layer(), asio::buffer(bytes),
                          socket.make_completion_handler());
  if (!socket.wait_for_completion(socket.operation_result, Clock::now() + options_.timeout))
    throw socket.make_timeout_error();
  if (*socket.operation_result)
    throw ConnectionError("the connection was lost: " + socket.operation_result->message());
}

std::optional<Response> Connection::parse_buffered_response() {
  const std::string_view unparsed = std::string_view(receive_buffer_).substr(consumed_bytes_);
  if (const auto size = find_response_size(unparsed)) {
    consumed_bytes_ += *size;
    return parse_response(unparsed.substr(0, *size));
  }
  receive_buffer_.erase(0, std::exchange(consumed_bytes_, 0));
  return std::nullopt;
}

Response Connection::receive() {
  for (;;) {
    if (auto response = parse_buffered_response()) return std::move(*response);
    if (!socket_->read(receive_buffer_, Clock::now() + options_.timeout))
      throw socket_->make_timeout_error();
  }
}

std::optional<Response> Connection::receive_until(Clock::time_point deadline) {
  for (;;) {
    if (auto response = parse_buffered_response()) return response;
    if (!socket_->read(receive_buffer_, deadline)) return std::nullopt;
  }
}

}  // namespace chaff::imap
