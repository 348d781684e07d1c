#include "mail/message/calendar.hpp"

#include <algorithm>

#include "base/common/ascii.hpp"

namespace chaff::mail {
namespace {

constexpr auto kDisplayedProperties = std::to_array<std::string_view>(
    {"summary", "description", "location", "comment", "url", "attach", "contact", "conference"});

// RFC 5545 section 3.1: a line that starts with a space or tab continues the previous line.
std::string consume_unfolded_line(std::string_view& text) {
  std::string line(ascii::strip_line_ending(ascii::consume_until(text, '\n')));
  while (ascii::is_blank(ascii::get_byte_or_nul(text, 0)))
    line += ascii::strip_line_ending(ascii::consume_until(text, '\n').substr(1));
  return line;
}

// The value follows the first colon outside a quoted parameter.
std::string_view get_property_value(std::string_view line) {
  bool is_quoted = false;
  const std::size_t colon_offset = ascii::skip_while(line, 0, [&is_quoted](char c) {
    is_quoted = is_quoted != (c == '"');
    return is_quoted || c != ':';
  });
  return line.substr(std::min(colon_offset + 1, line.size()));
}

// Decodes the escapes of RFC 5545 section 3.3.11.
void append_unescaped_value(std::string& text, std::string_view value) {
  for (std::size_t offset = 0; offset < value.size(); ++offset) {
    const bool is_escaped = value[offset] == '\\' && offset + 1 < value.size();
    if (is_escaped) ++offset;
    text += is_escaped && ascii::to_lower_char(value[offset]) == 'n' ? '\n' : value[offset];
  }
}

}  // namespace

CalendarText extract_calendar_text(std::string_view calendar) {
  std::string text;
  std::string html;
  for (std::string_view remaining = calendar; !remaining.empty();) {
    const std::string line = consume_unfolded_line(remaining);
    const std::string name =
        ascii::to_lower(std::string_view(line).substr(0, line.find_first_of(":;")));
    if (name == "x-alt-desc") append_unescaped_value(html, get_property_value(line));
    if (!std::ranges::contains(kDisplayedProperties, name)) continue;
    append_unescaped_value(text, get_property_value(line));
    text += '\n';
  }
  return {text.empty() && html.empty() ? std::string(calendar) : text, html};
}

}  // namespace chaff::mail
