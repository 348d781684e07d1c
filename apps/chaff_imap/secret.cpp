#include "apps/chaff_imap/secret.hpp"

#include <sys/wait.h>

#include <cstdio>
#include <format>
#include <string_view>

#include "base/common/ascii.hpp"
#include "base/common/error.hpp"

namespace chaff::chaff_imap {
namespace {

constexpr std::size_t kMaxOutputBytes = std::size_t{64} << 10;

}  // namespace

std::string run_password_command(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the user's option is a shell command.
  std::FILE* pipe = ::popen(command.c_str(), "re");
  if (pipe == nullptr) throw make_file_error("--password-command");
  std::string output(kMaxOutputBytes, '\0');
  output.resize(std::fread(output.data(), 1, output.size(), pipe));
  const int wait_status = ::pclose(pipe);
  const auto make_error = [](std::string_view reason) {
    return Error(ErrorKind::unavailable, std::format("the --password-command {}", reason));
  };
  if (output.size() == kMaxOutputBytes)
    throw make_error("printed too much output: expected less than 64 KiB");
  if (wait_status != 0)
    throw make_error(std::format("failed with status {}",
                                 WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : wait_status));
  const std::string_view line = ascii::strip_line_ending(
      ascii::get_first_line(ascii::strip_prefix(output, ascii::kByteOrderMark)));
  if (line.empty()) throw make_error("printed no password on its first line");
  if (line.find_first_of("\r\0", 0, 2) != ascii::npos)
    throw make_error("printed a CR or NUL byte: expected a line of UTF-8 text");
  return std::string(line);
}

}  // namespace chaff::chaff_imap
