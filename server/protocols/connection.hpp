#pragma once

#include "server/protocols/asio.hpp"
#include "server/protocols/dispatcher.hpp"
#include "server/protocols/service.hpp"

// One client connection to chaffd. Its thread only performs I/O, so no message, client or store can
// block another connection. States:
// - Idle: waits for the first byte of a request, until the idle timeout.
// - Reading: buffers the request, which counts against the server's memory quota.
// - Processing: runs on a worker thread. A learn request whose store is busy waits here without
// occupying a thread.
// - Responding: writes the response, then becomes idle or drains input until the client closes its
// side.
namespace chaff::server {

/// Reads one client's requests and writes the responses, within the limits of `service`.
asio::awaitable<void> serve_connection(Protocol protocol, AnyProtocol::socket socket,
                                       Service& service, Dispatcher& dispatcher);

}  // namespace chaff::server
