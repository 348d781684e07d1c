#pragma once

#include <array>
#include <boost/intrusive/list.hpp>
#include <chrono>
#include <memory>
#include <string>

#include "server/protocols/asio.hpp"
#include "server/protocols/peer.hpp"
#include "server/protocols/request.hpp"

namespace chaff::server {

/// Buffered I/O on one client socket. A timeout or a connection error throws, which ends the
/// calling coroutine.
class Stream : public boost::intrusive::list_base_hook<
                   boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  using Clock = std::chrono::steady_clock;

  Stream(AnyProtocol::socket socket, Clock::duration idle_timeout);

  /// Bytes that have been read but not yet consumed.
  std::string buffer;

  Peer& get_peer() { return peer_; }

  /// Waits for the first byte of a request, and then starts the `kMaxRequestTime` deadline.
  asio::awaitable<bool> wait_for_request();

  /// Appends to `buffer`. Returns false at end of stream.
  asio::awaitable<bool> read_more();

  asio::awaitable<void> write(std::string_view bytes);

  /// Uses a single write if `reply.echoed_body` is at most `kMaxInlineBytes`. Modifies `reply`.
  asio::awaitable<void> write_reply(Reply& reply);

  /// Sends a TCP ACK for data that gets no reply. A client that uses Nagle's algorithm sends
  /// nothing more until the ACK arrives, and Linux would delay it by 40 ms to combine it with a
  /// reply.
  void send_quick_ack();

  /// Drains the input first: closing with unread bytes would reset the connection, and the client
  /// might lose the response.
  asio::awaitable<void> close();

 private:
  static constexpr std::size_t kReadBufferBytes = std::size_t{32} << 10;

  /// Periodically closes this thread's streams whose deadline has passed, until none is open.
  /// Setting a timer for each read and write would cost as much as classifying a message.
  static asio::awaitable<void> close_timed_out_streams();
  static thread_local boost::intrusive::list<Stream, boost::intrusive::constant_time_size<false>>
      open_streams;

  void begin_wait();
  void end_wait() { wait_deadline_ = Clock::time_point::max(); }

  AnyProtocol::socket socket_;
  Peer peer_{socket_.native_handle()};
  Clock::duration idle_timeout_;
  Clock::time_point request_deadline_ = Clock::time_point::max();
  Clock::time_point wait_deadline_ = Clock::time_point::max();
  std::unique_ptr<std::array<char, kReadBufferBytes>> read_buffer_ =
      std::make_unique_for_overwrite<std::array<char, kReadBufferBytes>>();
};

}  // namespace chaff::server
