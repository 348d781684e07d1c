#include "server/protocols/connection.hpp"

#include "server/protocols/http_connection.hpp"
#include "server/protocols/milter_connection.hpp"
#include "server/protocols/spamd_connection.hpp"

namespace chaff::server {
namespace {

// A mail server sends nothing to its milter while a slow sender uploads a message.
constexpr std::chrono::hours kMilterIdleTimeout{1};
constexpr std::chrono::seconds kDeferredMilterIdleTimeout{10};

}  // namespace

asio::awaitable<void> serve_connection(Protocol protocol, AnyProtocol::socket socket,
                                       Service& service, Dispatcher& dispatcher) {
  const bool is_milter = protocol == Protocol::milter;
  QuotaReservation connection_slot(is_milter ? service.get_load().milter_connections
                                             : service.get_load().connections);
  const bool has_slot = connection_slot.grow_to(1);
  if (is_milter) {
    // A mail server may deliver the message unclassified if the connection is closed, so a
    // connection over the limit gets a temporary failure instead.
    using enum milter::Session::Admission;
    Stream stream(std::move(socket), has_slot ? kMilterIdleTimeout : kDeferredMilterIdleTimeout);
    co_await milter::serve_client(stream, service, dispatcher, has_slot ? accepted : deferred);
  } else if (has_slot) {
    Stream stream(std::move(socket), service.get_policy().idle_timeout);
    if (protocol == Protocol::spamd) co_await spamd::serve_client(stream, service, dispatcher);
    if (protocol == Protocol::http) co_await http::serve_client(stream, service, dispatcher);
  }
}

}  // namespace chaff::server
