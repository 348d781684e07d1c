#include "mail/message/html_entities.hpp"

#include <array>
#include <cstdint>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "mail/message/charset.hpp"

namespace chaff::mail {
namespace {

// Uses offsets instead of pointers, which the loader would have to relocate at every startup.
struct NamedEntity {
  std::uint16_t name_start;
  std::uint16_t name_size;
  char32_t first_code_point;
  char32_t second_code_point;  // 0 for nearly all entities.
};

// kEntityNames and kEntities, sorted by name. A name includes its semicolon, if it needs one.
#include "html_entity_table.inc"

constexpr std::size_t kMaxEntityNameLength = 32;
constexpr std::size_t kMaxEntityNameLengthWithoutSemicolon = 6;
constexpr char32_t kMaxCodePoint = 0x10FFFF;

bool append_named_entity(std::string& output, std::string_view name) {
  const auto get_entity_name = [](const NamedEntity& entity) {
    return kEntityNames.substr(entity.name_start, entity.name_size);
  };
  const auto* entity = std::ranges::lower_bound(kEntities, name, {}, get_entity_name);
  if (entity == kEntities.end() || get_entity_name(*entity) != name) return false;
  utf8::append_code_point(output, entity->first_code_point);
  if (entity->second_code_point != 0) utf8::append_code_point(output, entity->second_code_point);
  return true;
}

// Both decoders take the text after "&" and return the number of bytes consumed, or 0 if it is not
// a reference.
std::size_t decode_named_reference(std::string& output, std::string_view text) {
  const std::size_t size =
      ascii::skip_while(text.substr(0, kMaxEntityNameLength), 0, ascii::is_alnum);
  if (ascii::get_byte_or_nul(text, size) == ';' &&
      append_named_entity(output, text.substr(0, size + 1))) {
    return size + 1;
  }
  for (std::size_t consumed_size = std::min(size, kMaxEntityNameLengthWithoutSemicolon);
       consumed_size >= 2; --consumed_size) {
    if (append_named_entity(output, text.substr(0, consumed_size))) return consumed_size;
  }
  return 0;
}

std::size_t decode_numeric_reference(std::string& output, std::string_view text) {
  const bool is_hex = ascii::to_lower_char(ascii::get_byte_or_nul(text, 1)) == 'x';
  const char32_t base = is_hex ? 16 : 10;
  const std::size_t start = is_hex ? 2 : 1;
  std::size_t offset = start;
  char32_t value = 0;
  for (; offset < text.size(); ++offset) {
    const auto digit = static_cast<char32_t>(ascii::parse_hex_digit(text[offset]));
    if (digit >= base) break;
    value = std::min<char32_t>(value * base + digit, kMaxCodePoint + 1);
  }
  if (offset == start) return 0;
  if (value >= 0x80 && value < 0xA0) {
    // Browsers interpret these control codes as windows-1252.
    output += to_utf8(std::string(1, static_cast<char>(value)), "windows-1252");
  } else {
    const bool is_valid =
        value != 0 && value <= kMaxCodePoint && (value < 0xD800 || value > 0xDFFF);
    utf8::append_code_point(output, is_valid ? value : utf8::kReplacementCharacter);
  }
  return ascii::get_byte_or_nul(text, offset) == ';' ? offset + 1 : offset;
}

}  // namespace

void append_unescaped(std::string& output, std::string_view html_text) {
  for (std::size_t offset = html_text.find('&'); offset != ascii::npos;
       offset = html_text.find('&')) {
    output += html_text.substr(0, offset);
    html_text.remove_prefix(offset + 1);
    if (html_text.starts_with("nbsp;")) {
      // Fast path for a very frequent entity. A plain space keeps the adjacent words on the
      // tokenizer's ASCII path.
      output += ' ';
      html_text.remove_prefix(5);
      continue;
    }
    const std::size_t consumed_size = html_text.starts_with('#')
                                          ? decode_numeric_reference(output, html_text)
                                          : decode_named_reference(output, html_text);
    if (consumed_size == 0) output += '&';
    html_text.remove_prefix(consumed_size);
  }
  output += html_text;
}

}  // namespace chaff::mail
