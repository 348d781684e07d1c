#include "server/protocols/listener.hpp"

#include "server/protocols/connection.hpp"

// Must follow connection.hpp, which includes the <utility> header that Asio needs.
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <deque>
#include <list>
#include <thread>

namespace chaff::server {
namespace {

using asio::awaitable;
using asio::use_awaitable;
using Acceptor = asio::basic_socket_acceptor<AnyProtocol>;

// An event loop only performs I/O, so one can supply several cores with messages to classify.
constexpr unsigned kCoresPerLoop = 4;
constexpr std::chrono::milliseconds kAcceptRetryDelay{100};

AnyProtocol::endpoint resolve_endpoint(const Address& address, asio::io_context& context) {
  if (!address.path.empty()) return asio::local::stream_protocol::endpoint(address.path);
  using asio::ip::tcp;
  return tcp::resolver(context)
      .resolve(address.host, address.port, tcp::resolver::numeric_service)
      .begin()
      ->endpoint();
}

// Each connection stays on one thread. With Asio 1.81 and Clang 16, coroutines that migrate between
// threads, as on strands, access freed frames.
struct EventLoop {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work_guard{context.get_executor()};
};

}  // namespace

struct Listener::Impl {
  Impl(Service& shared_service, unsigned core_count)
      : service(shared_service),
        loops(std::max(core_count / kCoresPerLoop, 1U)),
        dispatcher(core_count) {}

  awaitable<void> accept_connections(Protocol protocol, Acceptor& acceptor) {
    while (acceptor.is_open()) {
      AnyProtocol::socket socket(loops[accepted_count++ % loops.size()].context);
      const auto [error] = co_await acceptor.async_accept(socket, asio::as_tuple(use_awaitable));
      if (error) {
        // Usually caused by file descriptor exhaustion.
        asio::steady_timer retry_timer(acceptor.get_executor(), kAcceptRetryDelay);
        co_await retry_timer.async_wait(use_awaitable);
      } else {
        spawn_connection(protocol, std::move(socket));
      }
    }
  }

  void spawn_connection(Protocol protocol, AnyProtocol::socket socket) {
    const auto executor = socket.get_executor();
    asio::post(executor, [this, protocol, executor, socket = std::move(socket)]() mutable {
      asio::co_spawn(executor, serve_connection(protocol, std::move(socket), service, dispatcher),
                     asio::detached);
    });
  }

  Service& service;
  std::deque<EventLoop> loops;  // The first loop also accepts connections.
  std::size_t accepted_count = 0;
  Dispatcher dispatcher;
  std::list<Acceptor> acceptors;
  std::vector<std::jthread> threads;
};

Listener::Listener(Service& service, unsigned core_count)
    : impl_(std::make_unique<Impl>(service, core_count)) {}

Listener::~Listener() {
  for (EventLoop& loop : impl_->loops) loop.context.stop();
}

void Listener::listen(Protocol protocol, const Address& address) {
  try {
    const SocketFileSetup setup(address);
    asio::io_context& context = impl_->loops.front().context;
    Acceptor& acceptor = impl_->acceptors.emplace_back(context, resolve_endpoint(address, context));
    asio::co_spawn(acceptor.get_executor(), impl_->accept_connections(protocol, acceptor),
                   asio::detached);
  } catch (const boost::system::system_error& error) {
    throw Error(ErrorKind::unavailable,
                "cannot listen on " + address.text + ": " + error.code().message());
  }
}

void Listener::start() {
  for (EventLoop& loop : impl_->loops) impl_->threads.emplace_back([&loop] { loop.context.run(); });
}

void Listener::stop_accepting() {
  for (Acceptor& acceptor : impl_->acceptors)
    asio::post(acceptor.get_executor(), [&acceptor] { acceptor.close(); });
}

}  // namespace chaff::server
