#include "mail/message/html_tag.hpp"

#include <algorithm>
#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"
#include "mail/message/parameters.hpp"

namespace chaff::mail {
namespace {

using ascii::get_byte_or_nul;
using ascii::npos;
using ascii::skip_while;

constexpr std::size_t kMaxAttributes = 256;

constexpr ascii::ByteSet is_name_char([](char c) {
  return !ascii::is_space(c) && c != '/' && c != '>';
});

std::size_t skip_past(std::string_view html, char terminator, std::size_t search_start) {
  const auto is_terminator = [terminator](ByteBlock::Vector c) {
    return c == static_cast<signed char>(terminator);
  };
  return std::min(find_byte(html, search_start, is_terminator) + 1, html.size());
}

// "<!-->" is a complete comment, and "--!>" also terminates a comment.
std::size_t get_comment_size(std::string_view html) {
  for (std::size_t offset = html.find('>'); offset != npos; offset = html.find('>', offset + 1)) {
    const std::string_view comment = html.substr(0, offset);
    if (comment.ends_with("--") || comment.substr(4).ends_with("--!")) return offset + 1;
  }
  return html.size();
}

std::string_view parse_attribute_value(std::string_view html, std::size_t& offset) {
  const std::size_t start = skip_while(html, offset, ascii::is_space);
  const char quote = get_byte_or_nul(html, start);
  if (quote == '"' || quote == '\'') {
    offset = skip_past(html, quote, start + 1);
    return html.substr(start + 1, offset - start - 2);
  }
  offset = skip_while(html, start, [](char c) { return !ascii::is_space(c) && c != '>'; });
  return html.substr(start, offset - start);
}

std::size_t parse_attributes(std::string_view html, std::size_t offset, Tag& tag) {
  for (;;) {
    offset = skip_while(html, offset, [](char c) { return ascii::is_space(c) || c == '/'; });
    if (offset == html.size()) return offset;
    if (html[offset] == '>') return offset + 1;
    const std::size_t end =
        skip_while(html, offset + 1, [](char c) { return is_name_char(c) && c != '='; });
    Attribute attribute{html.substr(offset, end - offset), {}};
    offset = skip_while(html, end, ascii::is_space);
    if (get_byte_or_nul(html, offset) == '=')
      attribute.value = parse_attribute_value(html, ++offset);
    if (tag.attributes.size() < kMaxAttributes) tag.attributes.push_back(attribute);
  }
}

}  // namespace

std::optional<std::string_view> Tag::find_attribute(std::string_view attribute_name) const {
  for (const Attribute& candidate : attributes) {
    if (ascii::iequals(candidate.name, attribute_name)) return candidate.value;
  }
  return std::nullopt;
}

std::size_t parse_markup(std::string_view html, Tag& tag) {
  tag.name = ElementName::none;
  tag.attributes.clear();
  const char second_char = get_byte_or_nul(html, 1);
  tag.is_end_tag = second_char == '/';
  const std::size_t offset = tag.is_end_tag ? 2 : 1;
  if (!ascii::is_letter(get_byte_or_nul(html, offset))) {
    if (html.starts_with("<!--")) return get_comment_size(html);
    return second_char == '!' || second_char == '?' || tag.is_end_tag ? skip_past(html, '>', 2) : 0;
  }
  const std::size_t end = skip_while(html, offset, is_name_char);
  tag.raw_name = html.substr(offset, end - offset);
  tag.name = encode_element_name(tag.raw_name);
  return parse_attributes(html, end, tag);
}

std::string find_meta_charset(std::string_view html) {
  Tag tag;
  for (std::size_t offset = html.find('<'); offset != npos; offset = html.find('<', offset)) {
    offset += std::max<std::size_t>(1, parse_markup(html.substr(offset), tag));
    if (tag.name != "meta"_element) continue;
    std::string charset(tag.find_attribute("charset").value_or(""));
    if (charset.empty())
      charset = parse_parameter(tag.find_attribute("content").value_or(""), "charset");
    // Markup that parses as ASCII cannot be UTF-16, regardless of the declared charset.
    if (ascii::istarts_with(charset, "utf-16") || ascii::iequals(charset, "unicode"))
      return "utf-8";
    if (!charset.empty()) return charset;
  }
  return {};
}

}  // namespace chaff::mail
