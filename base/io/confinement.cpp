#include "base/io/confinement.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <filesystem>
#include <format>
#include <string_view>
#include <utility>

#include "base/common/ascii.hpp"
#include "base/common/error.hpp"
#include "base/io/account_rights.hpp"

namespace chaff {
namespace {

constexpr int kMaxLinkCount = 40;
// A rename anywhere on the system can interrupt the resolution of "..".
constexpr int kMaxOpenAttempts = 16;

// From linux/openat2.h, which not every toolchain has.
constexpr long kOpenat2Number = 437;
constexpr std::uint64_t kResolveBeneath = 0x08;
struct OpenHow {
  std::uint64_t flags;
  std::uint64_t mode;
  std::uint64_t resolve;
};

thread_local Confinement* current_confinement = nullptr;

Confinement* find_confinement(const std::string& path) {
  return current_confinement != nullptr && current_confinement->contains_path(path)
             ? current_confinement
             : nullptr;
}

std::unique_ptr<File> open_handle(int parent_descriptor, const std::string& name, int flags,
                                  const std::string& display_path) {
  const int descriptor = ::openat(parent_descriptor, name.c_str(), O_PATH | O_CLOEXEC | flags);
  if (descriptor < 0) throw make_file_error(display_path);
  return std::make_unique<File>(descriptor);
}

std::string read_link_target(const File& link, const std::string& display_path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = ::readlinkat(link.get_descriptor(), "", target.data(), target.size());
  if (size < 0) throw make_file_error(display_path);
  return {target.data(), static_cast<std::size_t>(size)};
}

}  // namespace

// Holds a descriptor at each step, so that a concurrent rename cannot separate a file from its
// owner.
OwnedDirectory open_owned_directory(const std::string& path) {
  std::unique_ptr<File> parent = open_handle(AT_FDCWD, ".", O_DIRECTORY, path);
  std::filesystem::path parent_path;
  struct stat status{};
  int link_count = 0;
  for (std::string remaining = path; !remaining.empty();) {
    std::string_view suffix = remaining;
    std::string name(ascii::consume_until(suffix, '/'));
    if (name.empty()) name = "/";
    suffix.remove_prefix(std::min(suffix.find_first_not_of('/'), suffix.size()));
    auto entry = open_handle(parent->get_descriptor(), name, O_NOFOLLOW, path);
    if (::fstat(entry->get_descriptor(), &status) != 0) throw make_file_error(path);
    if (!S_ISLNK(status.st_mode)) {
      parent = std::move(entry);
      parent_path /= name;
      remaining = std::string(suffix);
      continue;
    }
    remaining = std::format("{}/{}", read_link_target(*entry, path), suffix);
    if (status.st_uid != 0) {
      const AccountRights rights(status.st_uid);
      return {open_handle(parent->get_descriptor(), remaining, O_DIRECTORY, path), status.st_uid,
              parent_path / name};
    }
    if (++link_count > kMaxLinkCount)
      throw Error(ErrorKind::io, path,
                  std::format("exceeds the limit of {} symbolic links", kMaxLinkCount));
  }
  return {std::move(parent), status.st_uid, {}};
}

Confinement::Confinement(std::string root, OwnedDirectory directory)
    : root_(std::move(root)),
      directory_(std::move(directory)),
      outer_confinement_(std::exchange(current_confinement, this)) {
  while (root_.ends_with('/')) root_.pop_back();
}

Confinement::~Confinement() { current_confinement = outer_confinement_; }

bool Confinement::contains_path(const std::string& path) const {
  return path.starts_with(root_) && (path.size() == root_.size() || path[root_.size()] == '/');
}

int Confinement::open_path(const std::string& path, int flags) {
  const std::string relative_path = '.' + path.substr(root_.size());
  const OpenHow how{static_cast<std::uint64_t>(flags | O_CLOEXEC), 0, kResolveBeneath};
  const AccountRights rights(directory_.owner_id);
  for (int attempt = 0; attempt < kMaxOpenAttempts; ++attempt) {
    const long descriptor = ::syscall(kOpenat2Number, directory_.handle->get_descriptor(),
                                      relative_path.c_str(), &how, sizeof how);
    if (descriptor >= 0) return static_cast<int>(descriptor);
    if (errno != EAGAIN) break;
  }
  if (errno == EXDEV) {
    rejected_paths_.insert(path);
    errno = EXDEV;
  }
  return -1;
}

int open_for_input(const std::string& path, int flags) {
  Confinement* confinement = find_confinement(path);
  if (confinement == nullptr) return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | flags);
  const int descriptor = confinement->open_path(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | flags);
  struct stat status{};
  if (descriptor < 0 ||
      (::fstat(descriptor, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))))
    return descriptor;
  ::close(descriptor);
  errno = ENXIO;
  return -1;
}

bool read_file_status(const std::string& path, struct stat& status) {
  Confinement* confinement = find_confinement(path);
  if (confinement == nullptr) return ::stat(path.c_str(), &status) == 0;
  const int descriptor = confinement->open_path(path, O_PATH);
  return descriptor >= 0 && ::fstat(File(descriptor).get_descriptor(), &status) == 0;
}

}  // namespace chaff
