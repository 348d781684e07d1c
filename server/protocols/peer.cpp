#include "server/protocols/peer.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <span>
#include <system_error>

namespace chaff::server {
namespace {

struct TcpEndpoint {
  IpAddress address;
  in_port_t port = 0;  // In network byte order.
};

TcpEndpoint to_tcp_endpoint(const sockaddr_storage& storage) {
  if (storage.ss_family == AF_INET) {
    sockaddr_in ipv4{};
    std::memcpy(&ipv4, &storage, sizeof ipv4);
    return {IpAddress::from_ipv4(ipv4.sin_addr), ipv4.sin_port};
  }
  sockaddr_in6 ipv6{};
  std::memcpy(&ipv6, &storage, sizeof ipv6);
  return {{std::to_array(ipv6.sin6_addr.s6_addr)}, ipv6.sin6_port};
}

inet_diag_req_v2 make_socket_query(const TcpEndpoint& source, const TcpEndpoint& destination) {
  const bool is_ipv4 = source.address.is_ipv4();
  inet_diag_req_v2 query{};
  query.sdiag_family = is_ipv4 ? AF_INET : AF_INET6;
  query.sdiag_protocol = IPPROTO_TCP;
  query.id.idiag_sport = source.port;
  query.id.idiag_dport = destination.port;
  const std::size_t size = is_ipv4 ? sizeof(in_addr) : sizeof(in6_addr);
  std::memcpy(query.id.idiag_src, std::span(source.address.bytes).last(size).data(), size);
  std::memcpy(query.id.idiag_dst, std::span(destination.address.bytes).last(size).data(), size);
  query.id.idiag_cookie[0] = query.id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  return query;
}

// SO_PEERCRED does not work for TCP, so this looks up the peer's socket: see sock_diag(7).
std::expected<uid_t, std::string> find_socket_owner(const TcpEndpoint& source,
                                                    const TcpEndpoint& destination) {
  const auto make_lookup_error = [](int error_number) {
    return std::unexpected("NETLINK_SOCK_DIAG: " + std::generic_category().message(error_number));
  };
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 query;
  } request{{.nlmsg_len = sizeof request,
             .nlmsg_type = SOCK_DIAG_BY_FAMILY,
             .nlmsg_flags = NLM_F_REQUEST},
            make_socket_query(source, destination)};
  struct {
    nlmsghdr header;
    inet_diag_msg socket;
  } response{};
  const int descriptor = ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (descriptor < 0) return make_lookup_error(errno);
  // The kernel queues its response before `send` returns.
  const bool has_response = ::send(descriptor, &request, sizeof request, 0) > 0 &&
                            ::recv(descriptor, &response, sizeof response, MSG_DONTWAIT) > 0;
  int error_number = errno;
  ::close(descriptor);
  if (!has_response) return make_lookup_error(error_number);
  if (response.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    std::memcpy(&error_number, &response.socket, sizeof error_number);  // nlmsgerr::error
    return make_lookup_error(-error_number);
  }
  // A closed socket reports uid 0 and inode 0. If it is gone, a listener on its port may match.
  if (response.socket.idiag_inode == 0 || response.socket.idiag_state == TCP_LISTEN)
    return std::unexpected("it has closed its socket");
  return response.socket.idiag_uid;
}

PeerIdentity identify_peer(int descriptor) {
  sockaddr_storage local{};
  sockaddr_storage remote{};
  socklen_t local_size = sizeof local;
  socklen_t remote_size = sizeof remote;
  if (::getsockname(descriptor, reinterpret_cast<sockaddr*>(&local), &local_size) != 0) return {};
  if (local.ss_family == AF_UNIX) return {.is_unix_socket = true};
  if (::getpeername(descriptor, reinterpret_cast<sockaddr*>(&remote), &remote_size) != 0) return {};
  const TcpEndpoint source = to_tcp_endpoint(remote);
  if (!source.address.is_loopback()) return {.address = source.address};
  return {.address = source.address, .uid = find_socket_owner(source, to_tcp_endpoint(local))};
}

}  // namespace

const PeerIdentity& Peer::get_identity() {
  if (!identity_) identity_ = identify_peer(descriptor_);
  return *identity_;
}

}  // namespace chaff::server
