#include "server/protocols/http_connection.hpp"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>

#include "base/common/ascii.hpp"
#include "server/protocols/http.hpp"
#include "server/protocols/spamd.hpp"
#include "server/protocols/spamd_connection.hpp"

namespace chaff::server::http {
namespace {

namespace beast = boost::beast;
using HttpParser = beast::http::request_parser<beast::http::string_body>;

std::string format_response_head(const Response& response, bool should_keep_alive) {
  beast::http::response<beast::http::empty_body> message;
  message.result(response.status);
  message.set(beast::http::field::content_type, response.content_type);
  // An HTTP/1.0 client closes the connection unless the response explicitly says keep-alive.
  message.set(beast::http::field::connection, should_keep_alive ? "keep-alive" : "close");
  message.content_length(response.body.size() + response.echoed_body.size());
  std::ostringstream text;
  text << message.base();
  return std::move(text).str();
}

// Returns whether `parser` consumed any bytes.
bool feed_parser(Stream& stream, HttpParser& parser, QuotaReservation& memory_reservation) {
  boost::system::error_code error;
  const std::size_t consumed_bytes =
      stream.buffer.empty() ? 0 : parser.put(asio::buffer(stream.buffer), error);
  stream.buffer.erase(0, consumed_bytes);
  using HttpError = beast::http::error;
  if (error == HttpError::body_limit) throw RequestTooLargeError("body", kMaxRequestBytes);
  if (error == HttpError::header_limit || stream.buffer.size() > kMaxRequestHeadBytes)
    throw RequestTooLargeError("head", kMaxRequestHeadBytes);
  if (error && error != HttpError::need_more) throw Error(ErrorKind::protocol, error.message());
  reserve_body_memory(memory_reservation, parser.get().body().size());
  return consumed_bytes > 0;
}

asio::awaitable<Request> read_http_request(Stream& stream, HttpParser& parser,
                                           QuotaReservation& memory_reservation) {
  parser.header_limit(kMaxRequestHeadBytes);
  parser.body_limit(kMaxRequestBytes);
  for (bool has_sent_continue = false; !parser.is_done();) {
    if (feed_parser(stream, parser, memory_reservation)) continue;
    if (parser.is_header_done() && !std::exchange(has_sent_continue, true) &&
        parser.get().count(beast::http::field::expect) > 0) {
      co_await stream.write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    const bool is_open = co_await stream.read_more();
    if (!is_open)
      throw Error(ErrorKind::protocol, "the connection was closed before the request was complete");
  }
  auto& message = parser.get();
  const std::string target = message.target();
  Request request{
      message.method_string(), target.substr(0, target.find('?')), {}, std::move(message.body())};
  for (const auto& field : message) request.fields.emplace_back(field.name_string(), field.value());
  co_return request;
}

// Returns whether the connection stays open.
asio::awaitable<bool> serve_http_request(Stream& stream, Service& service, Dispatcher& dispatcher) {
  InFlightRequest in_flight(service.get_load());
  HttpParser parser;
  Response response;
  Request request;
  try {
    request = co_await read_http_request(stream, parser, in_flight.memory_reservation);
    request.peer = &stream.get_peer();
    const std::function handler = [&] { response = handle_request(service, request); };
    co_await dispatcher.dispatch_request(
        request, in_flight.memory_reservation,
        is_learn_request(request) ? RequestKind::learn : RequestKind::classify, handler);
  } catch (const Error& error) {
    std::string().swap(parser.get().body());
    response = error_to_response(error);
  }
  const bool should_keep_alive =
      parser.is_done() && parser.keep_alive() && !service.get_load().is_stopping;
  const bool should_send_body = parser.get().method() != beast::http::verb::head;
  Reply reply{
      format_response_head(response, should_keep_alive) + (should_send_body ? response.body : ""),
      response.echoed_body};
  co_await stream.write_reply(reply);
  co_return should_keep_alive;
}

}  // namespace

asio::awaitable<void> serve_client(Stream& stream, Service& service, Dispatcher& dispatcher) {
  for (bool should_continue = co_await stream.wait_for_request(); should_continue;) {
    while (should_continue && !stream.buffer.contains('\n') &&
           stream.buffer.size() < kMaxRequestHeadBytes)
      should_continue = co_await stream.read_more();
    // rspamd also accepts the spamd protocol on its HTTP port.
    if (spamd::is_request_line(ascii::get_first_line(stream.buffer))) {
      co_await spamd::serve_request(stream, service, dispatcher);
      break;
    }
    should_continue = co_await serve_http_request(stream, service, dispatcher);
    if (should_continue) should_continue = co_await stream.wait_for_request();
  }
  co_await stream.close();
}

}  // namespace chaff::server::http
