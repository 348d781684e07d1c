#pragma once

#include "server/protocols/dispatcher.hpp"
#include "server/protocols/service.hpp"
#include "server/protocols/stream.hpp"

namespace chaff::server::http {

/// Serves requests for as long as the client keeps the connection alive, and closes `stream`.
asio::awaitable<void> serve_client(Stream& stream, Service& service, Dispatcher& dispatcher);

}  // namespace chaff::server::http
