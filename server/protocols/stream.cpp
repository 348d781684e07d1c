#include "server/protocols/stream.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <string_view>
#include <utility>

#include "server/protocols/load.hpp"

namespace chaff::server {
namespace {

constexpr std::chrono::seconds kLingerTimeout{10};
constexpr std::chrono::milliseconds kTimeoutCheckInterval{250};

// Each connection stays on one thread, so these thread-local variables need no lock.
thread_local bool is_timeout_check_running = false;

}  // namespace

// NOLINTBEGIN(bugprone-throwing-static-initialization): an empty list allocates nothing.
thread_local boost::intrusive::list<Stream, boost::intrusive::constant_time_size<false>>
    Stream::open_streams;
// NOLINTEND(bugprone-throwing-static-initialization)

Stream::Stream(AnyProtocol::socket socket, Clock::duration idle_timeout)
    : socket_(std::move(socket)), idle_timeout_(idle_timeout) {
  open_streams.push_back(*this);
  if (!std::exchange(is_timeout_check_running, true))
    asio::co_spawn(socket_.get_executor(), close_timed_out_streams(), asio::detached);
}

asio::awaitable<void> Stream::close_timed_out_streams() {
  asio::steady_timer timer(co_await asio::this_coro::executor);
  while (!open_streams.empty()) {
    timer.expires_after(kTimeoutCheckInterval);
    co_await timer.async_wait(asio::use_awaitable);
    const Clock::time_point now = Clock::now();
    boost::system::error_code ignored_error;
    for (Stream& stream : open_streams) {
      if (stream.wait_deadline_ <= now) std::ignore = stream.socket_.close(ignored_error);
    }
  }
  is_timeout_check_running = false;
}

asio::awaitable<bool> Stream::wait_for_request() {
  request_deadline_ = Clock::time_point::max();
  if (buffer.empty()) co_await read_more();
  request_deadline_ = Clock::now() + kMaxRequestTime;
  co_return !buffer.empty();
}

asio::awaitable<bool> Stream::read_more() {
  begin_wait();
  const auto [error, byte_count] = co_await socket_.async_read_some(
      asio::buffer(*read_buffer_), asio::as_tuple(asio::use_awaitable));
  end_wait();
  if (error && error != asio::error::eof) throw boost::system::system_error(error);
  buffer.append(read_buffer_->data(), byte_count);
  co_return !error;
}

asio::awaitable<void> Stream::write(std::string_view bytes) {
  while (!bytes.empty()) {
    begin_wait();
    const std::size_t byte_count = co_await socket_.async_write_some(
        asio::buffer(bytes.data(), bytes.size()), asio::use_awaitable);
    end_wait();
    bytes.remove_prefix(byte_count);
  }
}

asio::awaitable<void> Stream::write_reply(Reply& reply) {
  if (reply.echoed_body.size() <= kMaxInlineBytes)
    reply.head += std::exchange(reply.echoed_body, {});
  co_await write(reply.head);
  if (!reply.echoed_body.empty()) co_await write(reply.echoed_body);
}

void Stream::send_quick_ack() {
  const int enabled = 1;
  // This fails on a Unix socket, which does not need it.
  ::setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_QUICKACK, &enabled, sizeof enabled);
}

asio::awaitable<void> Stream::close() {
  socket_.shutdown(asio::socket_base::shutdown_send);
  request_deadline_ = Clock::now() + kLingerTimeout;
  for (bool is_open = true; is_open; buffer.clear()) is_open = co_await read_more();
}

void Stream::begin_wait() {
  const Clock::time_point now = Clock::now();
  // The periodic check would not detect a client that sends continuously.
  if (now >= request_deadline_) throw boost::system::system_error(asio::error::timed_out);
  wait_deadline_ = std::min(request_deadline_, now + idle_timeout_);
}

}  // namespace chaff::server
