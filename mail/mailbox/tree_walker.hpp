#pragma once

#include <sys/types.h>

#include <functional>
#include <set>

#include "base/common/error.hpp"
#include "mail/mailbox/directory.hpp"

namespace chaff::mailbox {

inline constexpr std::size_t kMaxDirectoryDepth = 100;

/// One traversal of a directory tree. Follows symbolic links, and visits each directory at most
/// once.
class TreeWalker {
 public:
  /// Calls `on_error` for a subdirectory that is unreadable or deeper than `kMaxDirectoryDepth`. An
  /// error at the root throws.
  explicit TreeWalker(std::function<void(const Error&)> on_error)
      : on_error_(std::move(on_error)) {}

  /// Calls `visitor` with the sorted entries of `directory`. To descend, `visitor` calls this
  /// method recursively.
  void visit_directory(const std::string& directory,
                       const std::function<void(const std::vector<DirectoryEntry>&)>& visitor);

 private:
  std::function<void(const Error&)> on_error_;
  std::set<std::pair<dev_t, ino_t>> visited_inodes_;
  std::size_t depth_ = 0;
};

}  // namespace chaff::mailbox
