#pragma once

#include <sysexits.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace chaff {

/// The category of an error, for code that handles some errors and propagates others.
enum class ErrorKind : std::uint8_t {
  usage,
  config,
  /// Input or a store that cannot be parsed.
  invalid_data,
  /// A file or a store that does not exist.
  not_found,
  no_such_user,
  /// Insufficient permissions, a read-only file system, or a rejected login.
  permission_denied,
  cannot_create,
  io,
  /// An address that cannot be bound, or a server that is unavailable.
  unavailable,
  /// The peer violated its protocol.
  protocol,
  /// A later retry may succeed.
  temporary,
  out_of_memory,
  internal,
};

/// A user-facing error. Its message is one line that names the cause and the file.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  /// An error about the file at `path`. Its message is "PATH: CAUSE".
  Error(ErrorKind kind, std::string_view path, std::string_view cause)
      : std::runtime_error(std::string(path).append(": ").append(cause)),
        kind_(kind),
        path_size_(path.size()) {}

  [[nodiscard]] ErrorKind get_kind() const { return kind_; }
  /// Empty unless the error was constructed with a path.
  [[nodiscard]] std::string_view get_path() const { return {what(), path_size_}; }
  /// Returns a copy that shares no reference count with this error, for use in another thread.
  [[nodiscard]] Error clone() const;
  /// Returns the `sysexits.h` status for this error. Use it only to report to another program.
  [[nodiscard]] int get_exit_status() const;

 private:
  ErrorKind kind_;
  std::size_t path_size_ = 0;
};

/// Returns an error with the message "PATH: description of `errno`" and the `ErrorKind` that
/// corresponds to `errno`.
Error make_file_error(std::string_view path);

}  // namespace chaff
