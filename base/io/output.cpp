#include "base/io/output.hpp"

#include <sysexits.h>
#include <unistd.h>

#include <exception>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "base/io/file.hpp"

namespace chaff {
namespace {

constexpr std::size_t kBufferBytes = std::size_t{32} << 10;
constexpr std::string_view kStdoutName = "standard output";

// An error message quotes an invalid option or config line, which may contain a URL with a
// password.
std::string redact_password(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) return std::string(text);
  const std::size_t end =
      std::min(text.find_first_of("'\"", std::max(scheme_end, text.rfind('@') + 1)), text.size());
  const std::string_view after_scheme = text.substr(scheme_end + 3, end - scheme_end - 3);
  const bool may_contain_password =
      text.substr(0, scheme_end).contains("postgres")
          ? after_scheme.find_first_of("@=") != ascii::npos
          : after_scheme.find(':') < std::min(after_scheme.find('@'), after_scheme.find(' ')) &&
                after_scheme.contains("@");
  return may_contain_password
             ? std::string(text.substr(0, scheme_end)).append("://...").append(text.substr(end))
             : std::string(text);
}

}  // namespace

void Output::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() > kBufferBytes) flush();
  if (bytes.size() > kBufferBytes) return write_all(STDOUT_FILENO, bytes, kStdoutName);
  buffer_ += bytes;
}

void Output::write_line(std::string_view text) {
  write(text);
  buffer_ += '\n';
}

void Output::flush() {
  const std::string bytes = std::move(buffer_);
  buffer_.clear();
  write_all(STDOUT_FILENO, bytes, kStdoutName);
}

int print_program_output(std::string_view text) {
  write_all(STDOUT_FILENO, text, kStdoutName);
  return EX_OK;
}

void print_notice(std::string_view program, std::string_view text) noexcept {
  try {
    write_all(STDERR_FILENO,
              std::string(program) + ": " + utf8::escape_for_terminal(redact_password(text)) + '\n',
              {});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): stderr itself has failed.
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  const File file(path, O_WRONLY | O_CREAT | O_TRUNC);
  write_all(file.get_descriptor(), bytes, path);
}

}  // namespace chaff
