#pragma once

#include <optional>
#include <string>

namespace chaff::mailbox {

/// A mail folder that messages are moved into. If it is missing or empty, it becomes a Maildir when
/// its parent directory is one or its first message comes from one.
class Destination {
 public:
  /// Throws if `path` is a file, such as an mbox.
  explicit Destination(std::string path);

  [[nodiscard]] const std::string& get_path() const { return path_; }
  [[nodiscard]] bool contains_file(const std::string& file_path) const;

  /// Returns the path that `file_path` would be moved to. An `attempt` above 0 varies the name, to
  /// resolve a collision.
  [[nodiscard]] std::string make_target_path(const std::string& file_path, int attempt = 0);

  /// Returns the new path, or `std::nullopt` if another program moved the file first.
  std::optional<std::string> move_message(const std::string& file_path);

 private:
  void create_directories() const;

  std::string path_;
  std::optional<bool> is_maildir_;
  bool is_created_ = false;
};

}  // namespace chaff::mailbox
