#include "server/protocols/milter_connection.hpp"

namespace chaff::server::milter {
namespace {

// Returns whether the connection stays open. The verdict is sent in a single write, because
// Nagle's algorithm would delay a second write by 40 ms.
asio::awaitable<bool> handle_packets(Stream& stream, Dispatcher& dispatcher, Session& session) {
  using Action = Session::Action;
  std::string_view unparsed = stream.buffer;
  std::string reply;
  bool has_replied = false;
  for (auto packet = parse_next_packet(unparsed); packet; packet = parse_next_packet(unparsed)) {
    const Action action = session.handle_packet(*packet, reply);
    if (action == Action::close) co_return false;
    if (action != Action::classify) continue;
    const std::function classify_task = [&] { session.classify_message(reply); };
    co_await dispatcher.dispatch_message(session.get_message_size(), classify_task);
    co_await stream.write(reply);
    reply.clear();
    has_replied = true;
    session.end_message();
  }
  stream.buffer.erase(0, stream.buffer.size() - unparsed.size());
  if (!reply.empty()) {
    co_await stream.write(reply);
  } else if (!has_replied) {
    stream.send_quick_ack();
  }
  co_return true;
}

}  // namespace

asio::awaitable<void> serve_client(Stream& stream, Service& service, Dispatcher& dispatcher,
                                   Session::Admission admission) {
  Session session(service, admission, {.peer = &stream.get_peer()});
  try {
    for (bool is_open = co_await stream.read_more(); is_open;) {
      is_open = co_await handle_packets(stream, dispatcher, session);
      if (is_open) is_open = co_await stream.read_more();
    }
  } catch (const Error& error) {
    write_log(std::string("milter: closed: ") + error.what());
  }
}

}  // namespace chaff::server::milter
