#pragma once

#include <unicode/utf8.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace chaff::utf8 {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

/// Decodes the code point at `offset` and advances `offset` past it. Returns a negative value for
/// ill-formed bytes.
[[gnu::always_inline]] inline UChar32 decode_code_point(std::string_view text,
                                                        std::size_t& offset) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  UChar32 code_point = 0;
  U8_NEXT(bytes, offset, text.size(), code_point);  // NOLINT: ICU's macro
  return code_point;
}

/// Like `decode_code_point`, but returns `kReplacementCharacter` for ill-formed bytes.
[[gnu::always_inline]] inline char32_t read_code_point(std::string_view text, std::size_t& offset) {
  const UChar32 code_point = decode_code_point(text, offset);
  return code_point < 0 ? kReplacementCharacter : static_cast<char32_t>(code_point);
}

inline void append_code_point(std::string& text, char32_t code_point) {
  std::array<std::uint8_t, U8_MAX_LENGTH> bytes{};
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code_point);  // NOLINT: ICU's macro
  for (std::size_t i = 0; i < size; ++i) text += static_cast<char>(bytes[i]);
}

/// Returns the longest prefix of `text` that has at most `max_bytes` and does not split a code
/// point.
std::string_view truncate_to_bytes(std::string_view text, std::size_t max_bytes);

/// Returns the offset of the first ill-formed byte, or `npos`.
std::size_t find_invalid_byte(std::string_view text);

/// Returns `text` with each ill-formed sequence replaced by `kReplacementCharacter`.
std::string replace_invalid_bytes(std::string_view text);

/// Escapes `text` for use as one field of one terminal line: control characters, direction
/// overrides and ill-formed bytes appear as `\xNN`.
std::string escape_for_terminal(std::string_view text);
/// Also truncates the result with "..." to at most `max_bytes`, which bounds its width in columns
/// too.
std::string escape_for_terminal(std::string_view text, std::size_t max_bytes);

}  // namespace chaff::utf8
