#pragma once

// clang-format off
#include <utility>  // Asio uses it without including it.
// clang-format on

#include <boost/asio/awaitable.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace chaff::server {

namespace asio = boost::asio;
using AnyProtocol = asio::generic::stream_protocol;

}  // namespace chaff::server
