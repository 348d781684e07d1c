#pragma once

#include <fcntl.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace chaff {

/// The read, write and execute bits of a file mode, for owner, group and others.
inline constexpr unsigned kPermissionBits = 0777;

/// An open file or directory. Failures throw an `Error` that names its path.
class File {
 public:
  /// `flags` are those of open(2). A newly created file has mode 0600.
  File(const std::string& path, int flags);
  /// Takes ownership of an open `descriptor`.
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int get_descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

/// If running as root, sets the owner of `path` to that of its parent directory. Root may operate
/// on a user's mail or a server's store, whose ownership must be preserved.
void inherit_owner(const std::string& path);

/// Creates the directory `path` and any missing parents, each with mode 0700 and `inherit_owner`
/// applied.
void create_private_directories(const std::string& path);

/// Blocks until a file's contents, or a directory's entries, are written to disk.
void sync_to_disk(const std::string& path);

/// Calls read(2) once, retrying if it is interrupted. Returns 0 at end of file.
std::size_t read_some(int descriptor, char* buffer, std::size_t size,
                      std::string_view display_name);

void write_all(int descriptor, std::string_view bytes, std::string_view display_name);

}  // namespace chaff
