#pragma once

#include <span>
#include <string>
#include <string_view>

#include "apps/options/option.hpp"

namespace chaff::options {

/// Appends `text` and a newline to the last line of `output`, wrapped at 80 columns. Continuation
/// lines start at column `indent`.
void append_wrapped(std::string& output, std::string_view text, std::size_t indent);

/// Returns the element of `names` that is closest to `mistyped_name`, or an empty string if none is
/// close.
std::string_view suggest_name(std::string_view mistyped_name,
                              std::span<const std::string_view> names);

std::string_view get_version();

/// Returns "--name VALUE".
std::string format_synopsis(const Option& option);
std::string format_synopsis(std::string_view invocation, const Usage& usage);

std::string format_description(const Usage& usage);

/// Returns the --help output for `usage`. `invocation` is the program name, with the command if
/// any.
std::string format_help(std::string_view invocation, const Usage& usage);

}  // namespace chaff::options
