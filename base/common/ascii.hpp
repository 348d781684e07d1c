#pragma once

// Byte-wise text helpers for protocol syntax, which is ASCII whatever the locale.

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace chaff::ascii {

inline constexpr std::size_t npos = std::string_view::npos;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_lower(static_cast<char>(c | 0x20)); }
constexpr bool is_alnum(char c) { return is_letter(c) || is_digit(c); }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char to_lower_char(char c) { return static_cast<char>(c | (is_upper(c) ? 0x20 : 0)); }

/// A set of bytes, with a membership test that is a single table lookup.
class ByteSet {
 public:
  template <typename Predicate>
  explicit constexpr ByteSet(Predicate predicate) {
    for (std::size_t byte = 0; byte < members_.size(); ++byte)
      members_[byte] = predicate(static_cast<char>(byte));
  }

  constexpr bool operator()(char c) const { return members_[static_cast<unsigned char>(c)]; }

 private:
  std::array<bool, 256> members_{};
};

/// Returns the value of the hexadecimal digit `c`, or -1 if it is not one.
constexpr int parse_hex_digit(char c) {
  if (is_digit(c)) return c - '0';
  return to_lower_char(c) >= 'a' && to_lower_char(c) <= 'f' ? to_lower_char(c) - 'a' + 10 : -1;
}

/// Parses the first two characters of `text` as a hexadecimal byte. Returns nullopt if they are not
/// both hexadecimal digits.
constexpr std::optional<char> parse_hex_byte(std::string_view text) {
  if (text.size() < 2 || parse_hex_digit(text[0]) < 0 || parse_hex_digit(text[1]) < 0)
    return std::nullopt;
  return static_cast<char>(parse_hex_digit(text[0]) * 16 + parse_hex_digit(text[1]));
}

inline bool is_all_ascii(std::string_view text) {
  char combined_bits = 0;  // No early exit, so that the loop is vectorised.
  for (const char c : text) combined_bits = static_cast<char>(combined_bits | c);
  return is_ascii(combined_bits);
}

inline std::string to_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = to_lower_char(c);
  return result;
}

[[gnu::always_inline]] constexpr bool iequals(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (to_lower_char(a[i]) != to_lower_char(b[i])) return false;
  }
  return true;
}

constexpr bool istarts_with(std::string_view text, std::string_view prefix) {
  return iequals(text.substr(0, prefix.size()), prefix);
}

/// Case-insensitive `find`.
constexpr std::size_t ifind(std::string_view text, std::string_view needle,
                            std::size_t start_offset = 0) {
  for (std::size_t offset = start_offset; offset + needle.size() <= text.size(); ++offset) {
    if (to_lower_char(text[offset]) == to_lower_char(needle[0]) &&
        istarts_with(text.substr(offset), needle))
      return offset;
  }
  return npos;
}

/// A `find` whose running time does not depend on how often the first byte of `needle` occurs.
inline std::size_t find(std::string_view text, std::string_view needle,
                        std::size_t start_offset = 0) {
  if (start_offset >= text.size()) return npos;
  const void* match =
      ::memmem(&text[start_offset], text.size() - start_offset, needle.data(), needle.size());
  return match == nullptr ? npos
                          : static_cast<std::size_t>(static_cast<const char*>(match) - text.data());
}

/// Returns the first index at or after `offset` whose byte does not satisfy `predicate`.
template <typename Predicate>
constexpr std::size_t skip_while(std::string_view text, std::size_t offset,
                                 const Predicate& predicate) {
  while (offset < text.size() && predicate(text[offset])) ++offset;
  return offset;
}

/// Returns `text[offset]`, or NUL if `offset` is out of range.
constexpr char get_byte_or_nul(std::string_view text, std::size_t offset) {
  return offset < text.size() ? text[offset] : '\0';
}

constexpr std::string_view trim_end(std::string_view text) {
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

constexpr std::string_view trim(std::string_view text) {
  return trim_end(text.substr(skip_while(text, 0, is_space)));
}

constexpr std::string_view strip_prefix(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) ? text.substr(prefix.size()) : text;
}

/// Returns the first line of `text`, including its line ending.
constexpr std::string_view get_first_line(std::string_view text) {
  const std::size_t end = text.find('\n');
  return end == npos ? text : text.substr(0, end + 1);
}

constexpr std::string_view strip_line_ending(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

/// Returns the text before the first `separator`, and advances `text` past that separator.
constexpr std::string_view consume_until(std::string_view& text, char separator) {
  const std::size_t end = text.find(separator);
  const std::string_view token = text.substr(0, end);
  text.remove_prefix(end == npos ? text.size() : end + 1);
  return token;
}

/// Parses all of `text` as a number. Returns nullopt if it is invalid or has trailing characters.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace chaff::ascii
