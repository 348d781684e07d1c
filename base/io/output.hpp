#pragma once

#include <string>
#include <string_view>

namespace chaff {

/// Buffered standard output that throws on a write error. Nothing is written until `flush` is
/// called or the buffer is full.
class Output {
 public:
  void write(std::string_view bytes);
  void write_line(std::string_view text);
  void flush();

 private:
  std::string buffer_;
};

/// Writes `text`, a program's entire output, to standard output and returns `EX_OK`.
int print_program_output(std::string_view text);

/// Writes "PROGRAM: TEXT" to standard error as one line, escaped for a terminal.
void print_notice(std::string_view program, std::string_view text) noexcept;

/// Replaces the contents of the file at `path` with `bytes`. A newly created file has mode 0600.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace chaff
