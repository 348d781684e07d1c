#include "mail/mailbox/move_file.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string_view>

#include "base/common/error.hpp"
#include "base/io/file.hpp"
#include "base/io/input.hpp"
#include "mail/mailbox/directory.hpp"

namespace chaff::mailbox {
namespace {

// A rename(2) that fails with EEXIST, even if the file system does not support RENAME_NOREPLACE.
int rename_without_replacing(const std::string& source_path, const std::string& target_path) {
  // Uses the raw system call, since musl has no wrapper for renameat2.
  constexpr unsigned kNoReplace = 1;
  if (::syscall(SYS_renameat2, AT_FDCWD, source_path.c_str(), AT_FDCWD, target_path.c_str(),
                kNoReplace) == 0)
    return 0;
  if (errno != EINVAL && errno != ENOSYS) return -1;
  return ::link(source_path.c_str(), target_path.c_str()) == 0 ? ::unlink(source_path.c_str()) : -1;
}

bool has_same_content(const std::string& first_path, const std::string& second_path) {
  Input first_input = Input::open(first_path);
  Input second_input = Input::open(second_path);
  for (;;) {
    const std::string_view chunk = first_input.peek(1);
    if (chunk.empty()) return second_input.peek(1).empty();
    if (!second_input.peek(chunk.size()).starts_with(chunk)) return false;
    first_input.skip(chunk.size());
    second_input.skip(chunk.size());
  }
}

// A file with identical content may be a deliberate duplicate. The copy from an interrupted move
// also has the same modification time.
bool is_interrupted_move_copy(const std::string& source_path, const struct stat& source_status,
                              const std::string& target_path) {
  struct stat target_status{};
  return ::lstat(target_path.c_str(), &target_status) == 0 &&
         target_status.st_mtim.tv_sec == source_status.st_mtim.tv_sec &&
         target_status.st_mtim.tv_nsec == source_status.st_mtim.tv_nsec &&
         has_same_content(source_path, target_path);
}

// Preserves the modification time, which IMAP servers use as the message's arrival time.
void copy_durably(const std::string& source_path, const struct stat& source_status,
                  const std::string& target_path) {
  const File target_file(target_path, O_WRONLY | O_CREAT | O_EXCL);
  Input input = Input::open(source_path);
  for (std::string_view chunk = input.peek(1); !chunk.empty(); chunk = input.peek(1)) {
    write_all(target_file.get_descriptor(), chunk, target_path);
    input.skip(chunk.size());
  }
  if (::geteuid() == 0 &&
      ::fchown(target_file.get_descriptor(), source_status.st_uid, source_status.st_gid) != 0)
    throw make_file_error(target_path);
  const std::array timestamps{source_status.st_atim, source_status.st_mtim};
  if (::fchmod(target_file.get_descriptor(), source_status.st_mode & kPermissionBits) != 0 ||
      ::futimens(target_file.get_descriptor(), timestamps.data()) != 0 ||
      ::fsync(target_file.get_descriptor()) != 0) {
    throw make_file_error(target_path);
  }
}

MoveResult move_by_copying(const std::string& source_path, const std::string& target_path,
                           const std::string& temporary_directory) {
  // The temporary name is fixed, so that the next run removes a file left by a killed run.
  const File lock(temporary_directory, O_RDONLY | O_DIRECTORY);
  ::flock(lock.get_descriptor(), LOCK_EX);
  const std::string temporary_path = join_path(temporary_directory, ".chaff-moving");
  ::unlink(temporary_path.c_str());
  struct stat source_status{};
  if (::lstat(source_path.c_str(), &source_status) != 0) return MoveResult::source_missing;
  const std::string source_directory = std::filesystem::absolute(source_path).parent_path();
  if (::access(source_directory.c_str(), W_OK) != 0) throw make_file_error(source_directory);
  if (!is_interrupted_move_copy(source_path, source_status, target_path)) {
    if (::access(target_path.c_str(), F_OK) == 0) return MoveResult::target_exists;
    try {
      copy_durably(source_path, source_status, temporary_path);
      if (rename_without_replacing(temporary_path, target_path) != 0)
        throw make_file_error(target_path);
    } catch (const Error&) {
      ::unlink(temporary_path.c_str());
      throw;
    }
  }
  sync_to_disk(std::filesystem::absolute(target_path).parent_path());
  if (::unlink(source_path.c_str()) != 0 && errno != ENOENT) throw make_file_error(source_path);
  return MoveResult::moved;
}

}  // namespace

bool is_unfinished_move(const std::string& source_path, const std::string& target_path) {
  struct stat source_status{};
  return ::lstat(source_path.c_str(), &source_status) == 0 &&
         is_interrupted_move_copy(source_path, source_status, target_path);
}

MoveResult move_file(const std::string& source_path, const std::string& target_path,
                     const std::string& temporary_directory) {
  if (rename_without_replacing(source_path, target_path) == 0) return MoveResult::moved;
  if (errno == EEXIST) return MoveResult::target_exists;
  if (errno == EXDEV) return move_by_copying(source_path, target_path, temporary_directory);
  const Error error = make_file_error(source_path + ": cannot be moved to " + target_path);
  if (::access(source_path.c_str(), F_OK) != 0 && errno == ENOENT)
    return MoveResult::source_missing;
  throw Error(error);
}

}  // namespace chaff::mailbox
