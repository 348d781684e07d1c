#pragma once

// Read access to a directory tree that another account controls.

#include <sys/stat.h>

#include <memory>
#include <set>
#include <string>

#include "base/io/file.hpp"

namespace chaff {

struct OwnedDirectory {
  std::unique_ptr<File> handle;
  uid_t owner_id = 0;
  /// The first symbolic link in the directory's path that is not root's; empty if there is none.
  std::string link_path;
};

/// Opens the directory `path`. If there is a `link_path`, the link's owner is the directory's
/// owner, and the remainder of `path` is resolved with that owner's rights. Throws `Error`.
OwnedDirectory open_owned_directory(const std::string& path);

/// While it exists, `open_for_input` and `read_file_status` on the calling thread resolve each path
/// that starts with `root` inside `directory`, with its owner's rights. They fail with EXDEV at a
/// symbolic link that is absolute or leads outside. Other file access is unaffected.
class Confinement {
 public:
  Confinement(std::string root, OwnedDirectory directory);
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement();

  [[nodiscard]] bool contains_path(const std::string& path) const;
  /// Like open(2). Requires `contains_path(path)`.
  int open_path(const std::string& path, int flags);
  /// The paths that have failed with EXDEV.
  [[nodiscard]] const std::set<std::string>& get_rejected_paths() const { return rejected_paths_; }

 private:
  std::string root_;
  OwnedDirectory directory_;
  std::set<std::string> rejected_paths_;
  Confinement* outer_confinement_;
};

/// Like open(2) with O_RDONLY and `flags`. In a `Confinement` it never blocks, and fails with ENXIO
/// for anything but a regular file or a directory.
int open_for_input(const std::string& path, int flags = 0);

/// Like stat(2), but returns whether it succeeded.
bool read_file_status(const std::string& path, struct stat& status);

}  // namespace chaff
