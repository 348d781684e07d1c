#pragma once

// Values with parameters, as in `Content-Type: text/plain; charset="utf-8"`.

#include <string>
#include <string_view>

namespace chaff::mail {

/// `offset` is that of the opening delimiter of a quoted string or a comment. Returns the offset of
/// the closing delimiter, or at least `text.size()` if there is none.
std::size_t find_closing_delimiter(std::string_view text, std::size_t offset);

/// Returns the value before the parameters, in lower case and without comments.
std::string parse_main_value(std::string_view field_value);

/// Returns the value of the parameter `name`, unquoted, with its RFC 2231 sections joined and
/// converted to UTF-8; empty if absent.
std::string parse_parameter(std::string_view field_value, std::string_view name);

}  // namespace chaff::mail
