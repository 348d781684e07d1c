#pragma once

#include <cstdint>
#include <string_view>

namespace chaff::server {

/// Writes a line to standard error. If the write would block, the line is dropped and counted,
/// because logging must not delay mail.
void write_log(std::string_view text) noexcept;

std::uint64_t get_dropped_log_line_count();

}  // namespace chaff::server
