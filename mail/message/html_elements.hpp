#pragma once

#include <cstdint>
#include <string_view>

#include "base/common/ascii.hpp"

namespace chaff::mail {

/// A case-insensitive element name, encoded as an integer for fast comparison. The encoding is
/// lossless for standard HTML names, and no other name can collide with one of them.
// NOLINTNEXTLINE(performance-enum-size): its values are packed names.
enum class ElementName : std::uint64_t { none };

constexpr ElementName encode_element_name(std::string_view name) {
  constexpr std::size_t kMaxExactNameLength = 10;
  std::uint64_t encoded = 0;
  bool is_exact = name.size() <= kMaxExactNameLength;
  for (const char c : name) {
    is_exact = is_exact && ascii::is_alnum(c);
    // Letters become 1 to 26, and digits stay 48 to 57.
    encoded = (encoded << 6 | encoded >> 58) ^
              static_cast<std::uint64_t>(c & (ascii::is_letter(c) ? 31 : 63));
  }
  return ElementName{is_exact ? encoded : encoded | std::uint64_t{1} << 63};
}

consteval ElementName operator""_element(const char* name, std::size_t size) {
  return encode_element_name({name, size});
}

/// How an HTML element behaves in the flow of text.
enum class Flow : std::uint8_t {
  /// Breaks neither the line nor the word. The default for unknown elements.
  in_line,
  block,
  /// A block that the next element of the same name closes implicitly: "p", "li".
  item,
  table,
  row,
  cell,
  /// Has no content, and separates words: "br", "img".
  separator,
  /// Has no content, and no width: "meta", "wbr".
  empty,
  /// Its content is neither parsed as markup nor displayed: "script", "style".
  raw_text,
};

Flow get_element_flow(ElementName name);

}  // namespace chaff::mail
