#pragma once

#include "server/protocols/dispatcher.hpp"
#include "server/protocols/service.hpp"
#include "server/protocols/stream.hpp"

namespace chaff::server::spamd {

/// Reads one request and writes its reply, or an error reply.
asio::awaitable<void> serve_request(Stream& stream, Service& service, Dispatcher& dispatcher);

/// Serves one request, and closes `stream`.
asio::awaitable<void> serve_client(Stream& stream, Service& service, Dispatcher& dispatcher);

}  // namespace chaff::server::spamd
