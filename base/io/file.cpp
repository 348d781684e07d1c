#include "base/io/file.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/common/error.hpp"

namespace chaff {
namespace {

// Returns whether a failed call should be retried. On EAGAIN it first waits for `event`, since
// `descriptor` may be a non-blocking pipe.
bool wait_for_retry(int descriptor, short event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd poll_request{descriptor, event, 0};
  return ::poll(&poll_request, 1, -1) >= 0 || errno == EINTR;
}

}  // namespace

File::File(const std::string& path, int flags)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (descriptor_ >= 0) return;
  const Error error = make_file_error(path);
  throw Error((flags & O_CREAT) != 0 ? ErrorKind::cannot_create : error.get_kind(), error.what());
}

File::~File() { ::close(descriptor_); }

void inherit_owner(const std::string& path) {
  struct stat parent_status{};
  if (::geteuid() != 0 ||
      ::stat(std::filesystem::absolute(path).parent_path().c_str(), &parent_status) != 0)
    return;
  // The owner of a world-writable directory does not imply the owner of its files.
  if (parent_status.st_uid == 0 || (parent_status.st_mode & S_IWOTH) != 0) return;
  if (::lchown(path.c_str(), parent_status.st_uid, parent_status.st_gid) != 0)
    throw make_file_error(path);
}

void create_private_directories(const std::string& path) {
  if (path.empty() || ::access(path.c_str(), F_OK) == 0) return;
  create_private_directories(std::filesystem::path(path).parent_path());
  if (::mkdir(path.c_str(), S_IRWXU) == 0) return inherit_owner(path);
  if (errno != EEXIST) throw Error(ErrorKind::cannot_create, make_file_error(path).what());
}

void sync_to_disk(const std::string& path) {
  const File file(path, O_RDONLY);
  // Some file systems cannot sync a directory, and return EINVAL.
  if (::fsync(file.get_descriptor()) != 0 && errno != EINVAL) throw make_file_error(path);
}

std::size_t read_some(int descriptor, char* buffer, std::size_t size,
                      std::string_view display_name) {
  for (;;) {
    const ssize_t byte_count = ::read(descriptor, buffer, size);
    if (byte_count >= 0) return static_cast<std::size_t>(byte_count);
    if (!wait_for_retry(descriptor, POLLIN)) throw make_file_error(display_name);
  }
}

void write_all(int descriptor, std::string_view bytes, std::string_view display_name) {
  while (!bytes.empty()) {
    const ssize_t byte_count = ::write(descriptor, bytes.data(), bytes.size());
    if (byte_count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(byte_count));
    } else if (!wait_for_retry(descriptor, POLLOUT)) {
      throw make_file_error(display_name);
    }
  }
}

}  // namespace chaff
