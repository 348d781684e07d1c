#include "mail/mailbox/tree_walker.hpp"

#include <sys/stat.h>

#include <format>

#include "base/io/confinement.hpp"

namespace chaff::mailbox {

void TreeWalker::visit_directory(
    const std::string& directory,
    const std::function<void(const std::vector<DirectoryEntry>&)>& visitor) {
  std::vector<DirectoryEntry> entries;
  try {
    if (depth_ > kMaxDirectoryDepth)
      throw Error(ErrorKind::invalid_data,
                  std::format("{}: directory depth exceeds the limit of {}", directory,
                              kMaxDirectoryDepth));
    struct stat status{};
    if (!read_file_status(directory, status)) throw make_file_error(directory);
    if (!visited_inodes_.emplace(status.st_dev, status.st_ino).second) return;
    entries = list_sorted_entries(directory);
  } catch (const Error& error) {
    if (depth_ == 0) throw;
    return on_error_(error);
  }
  ++depth_;
  visitor(entries);
  --depth_;
}

}  // namespace chaff::mailbox
