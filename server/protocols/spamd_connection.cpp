#include "server/protocols/spamd_connection.hpp"

#include "server/protocols/spamd.hpp"

namespace chaff::server::spamd {
namespace {

asio::awaitable<Request> read_spamd_request(Stream& stream, QuotaReservation& memory_reservation) {
  std::optional<std::size_t> size;
  while (!(size = find_head_size(stream.buffer))) {
    if (stream.buffer.size() > kMaxRequestHeadBytes)
      throw RequestTooLargeError("head", kMaxRequestHeadBytes, stream.buffer.size());
    const bool is_open = co_await stream.read_more();
    if (!is_open) throw Error(ErrorKind::protocol, "Bad header line");
  }
  Request request = parse_head(std::string_view(stream.buffer).substr(0, *size));
  stream.buffer.erase(0, *size);
  size = get_body_size(request);
  if (size > kMaxRequestBytes) throw RequestTooLargeError("body", kMaxRequestBytes, size);
  for (bool is_open = true; is_open && (!size || stream.buffer.size() < *size);) {
    is_open = co_await stream.read_more();
    reserve_body_memory(memory_reservation, stream.buffer.size());
  }
  if (size > stream.buffer.size()) throw Error(ErrorKind::protocol, "Content-length mismatch");
  stream.buffer.resize(size.value_or(stream.buffer.size()));
  request.body = std::exchange(stream.buffer, {});
  co_return request;
}

}  // namespace

asio::awaitable<void> serve_request(Stream& stream, Service& service, Dispatcher& dispatcher) {
  InFlightRequest in_flight(service.get_load());
  Request request;
  Reply reply;
  try {
    request = co_await read_spamd_request(stream, in_flight.memory_reservation);
    request.peer = &stream.get_peer();
    const std::function handler = [&] { reply = handle_request(service, request); };
    co_await dispatcher.dispatch_request(
        request, in_flight.memory_reservation,
        is_learn_request(request) ? RequestKind::learn : RequestKind::classify, handler);
  } catch (const Error& error) {
    std::string().swap(stream.buffer);
    reply = {format_error_reply(error)};
  }
  co_await stream.write_reply(reply);
}

asio::awaitable<void> serve_client(Stream& stream, Service& service, Dispatcher& dispatcher) {
  const bool has_request = co_await stream.wait_for_request();
  if (!has_request) co_return;
  co_await serve_request(stream, service, dispatcher);
  co_await stream.close();
}

}  // namespace chaff::server::spamd
