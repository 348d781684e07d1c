#include "base/common/utf8.hpp"

#include <unicode/uchar.h>

#include <algorithm>
#include <format>

#include "base/common/ascii.hpp"

namespace chaff::utf8 {
namespace {

bool is_printable(UChar32 code_point) {
  if (code_point < 0x80) return code_point >= ' ' && code_point != 0x7F;
  return u_iscntrl(code_point) == 0;
}

}  // namespace

std::string_view truncate_to_bytes(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  std::size_t end = max_bytes;
  while (end > 0 && max_bytes - end < U8_MAX_LENGTH - 1 && U8_IS_TRAIL(text[end])) --end;
  return text.substr(0, end);
}

std::size_t find_invalid_byte(std::string_view text) {
  for (std::size_t offset = 0; offset < text.size();) {
    const std::size_t start = offset;
    if (decode_code_point(text, offset) < 0) return start;
  }
  return ascii::npos;
}

std::string replace_invalid_bytes(std::string_view text) {
  if (ascii::is_all_ascii(text)) return std::string(text);
  std::string result;
  for (std::size_t offset = 0; offset < text.size();)
    append_code_point(result, read_code_point(text, offset));
  return result;
}

std::string escape_for_terminal(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(text);
  }
  std::string result;
  for (std::size_t offset = 0; offset < text.size();) {
    const std::size_t start = offset;
    const bool is_safe = is_printable(decode_code_point(text, offset));
    for (const char byte : text.substr(start, offset - start)) {
      if (is_safe) {
        result += byte;
      } else {
        result += std::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    }
  }
  return result;
}

std::string escape_for_terminal(std::string_view text, std::size_t max_bytes) {
  const std::string escaped = escape_for_terminal(text);
  return escaped.size() <= max_bytes
             ? escaped
             : std::string(truncate_to_bytes(escaped, max_bytes - 3)) + "...";
}

}  // namespace chaff::utf8
