#include "server/protocols/address.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "base/common/ascii.hpp"
#include "base/common/error.hpp"
#include "base/io/file.hpp"

namespace chaff::server {
namespace {

bool is_stale_socket(const std::string& path) {
  sockaddr_un socket_address{.sun_family = AF_UNIX};
  path.copy(socket_address.sun_path, sizeof socket_address.sun_path - 1);
  const int probe_socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const bool is_refused =
      ::connect(probe_socket, reinterpret_cast<const sockaddr*>(&socket_address),
                sizeof socket_address) != 0 &&
      errno == ECONNREFUSED;
  ::close(probe_socket);
  return is_refused;
}

}  // namespace

std::optional<Address> parse_address(std::string_view text, mode_t mode) {
  if (text.starts_with("unix:")) {
    const std::string_view path = text.substr(5);
    if (path.empty() || path.size() >= sizeof sockaddr_un::sun_path) return std::nullopt;
    return Address{.text = std::string(text), .path = std::string(path), .mode = mode};
  }
  const std::size_t colon_offset = text.rfind(':');
  std::string_view host = text.substr(0, colon_offset);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string_view port = text.substr(colon_offset + 1);
  if (colon_offset == ascii::npos || host.empty() ||
      ascii::parse_number<std::uint16_t>(port).value_or(0) == 0)
    return std::nullopt;
  return Address{std::string(text), {}, std::string(host), std::string(port), mode};
}

SocketFileSetup::SocketFileSetup(const Address& address) {
  struct stat file_status{};
  if (!address.path.empty() && ::lstat(address.path.c_str(), &file_status) == 0) {
    if (!S_ISSOCK(file_status.st_mode) || !is_stale_socket(address.path)) {
      throw Error(ErrorKind::unavailable,
                  "cannot listen on " + address.text + ": the path is already in use");
    }
    ::unlink(address.path.c_str());
  }
  previous_umask_ = ::umask(~address.mode & kPermissionBits);
}

SocketFileSetup::~SocketFileSetup() { ::umask(previous_umask_); }

}  // namespace chaff::server
