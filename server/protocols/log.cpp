#include "server/protocols/log.hpp"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <format>
#include <mutex>

#include "base/common/utf8.hpp"
#include "base/io/output.hpp"

namespace chaff::server {
namespace {

// A pipe that polls as writable accepts 4,096 bytes without blocking, and escaping expands one byte
// to at most four.
constexpr std::size_t kMaxLineBytes = 1000;

std::mutex log_mutex;
std::atomic<std::uint64_t> dropped_line_count = 0;
std::uint64_t reported_drop_count = 0;

bool try_write_line(std::string_view text) {
  pollfd poll_descriptor{STDERR_FILENO, POLLOUT, 0};
  if (::poll(&poll_descriptor, 1, 0) != 1) return false;
  print_notice("chaffd", utf8::truncate_to_bytes(text, kMaxLineBytes));
  return true;
}

}  // namespace

void write_log(std::string_view text) noexcept {
  const std::lock_guard lock(log_mutex);
  if (const std::uint64_t unreported_count = dropped_line_count - reported_drop_count;
      unreported_count > 0) {
    if (try_write_line(std::to_string(unreported_count) +
                       " log lines were dropped because standard error was blocked"))
      reported_drop_count = dropped_line_count;
  }
  if (!try_write_line(text)) ++dropped_line_count;
}

std::uint64_t get_dropped_log_line_count() { return dropped_line_count; }

}  // namespace chaff::server
