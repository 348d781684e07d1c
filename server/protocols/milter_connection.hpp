#pragma once

#include "server/protocols/dispatcher.hpp"
#include "server/protocols/milter.hpp"
#include "server/protocols/stream.hpp"

namespace chaff::server::milter {

/// Serves a mail server until it quits or violates the protocol.
asio::awaitable<void> serve_client(Stream& stream, Service& service, Dispatcher& dispatcher,
                                   Session::Admission admission);

}  // namespace chaff::server::milter
