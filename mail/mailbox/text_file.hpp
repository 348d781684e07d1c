#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/common/error.hpp"

namespace chaff::mailbox {

/// A table or list is loaded entirely into memory, since detecting its format requires all of it.
inline constexpr std::size_t kMaxTextFileBytes = std::size_t{512} << 20;

/// Reads a table or list as UTF-8, without its byte order mark. `charset` applies if there is no
/// byte order mark.
std::string read_text_file(const std::string& path, std::string_view charset);

/// Returns an error with the message "PATH:LINE: cause".
Error make_line_error(std::string_view path, std::size_t line_number, std::string_view cause);

}  // namespace chaff::mailbox
