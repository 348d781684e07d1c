#pragma once

// Parses HTML markup as the WHATWG tokenizer does.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mail/message/html_elements.hpp"

namespace chaff::mail {

struct Attribute {
  std::string_view name;
  std::string_view value;  // Character references are not decoded.
};

struct Tag {
  ElementName name{};  // None for a comment or a declaration.
  std::string_view raw_name;
  bool is_end_tag = false;
  std::vector<Attribute> attributes;

  [[nodiscard]] std::optional<std::string_view> find_attribute(
      std::string_view attribute_name) const;
};

/// Parses the markup at the start of `html`, which starts with "<", into `tag`. Returns its length,
/// or 0 if the "<" is literal text.
std::size_t parse_markup(std::string_view html, Tag& tag);

/// Returns the charset that a meta tag declares, or an empty string.
std::string find_meta_charset(std::string_view html);

}  // namespace chaff::mail
