#include "mail/message/header.hpp"

#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"
#include "mail/message/field_origin.hpp"

namespace chaff::mail {
namespace {

using ascii::npos;

// RFC 5322 section 2.1.1.
constexpr std::size_t kMaxLineBytes = 998;

// Broken mailers wrap a field without indenting it. Up to this many consecutive malformed lines are
// skipped; more indicate a body that starts without the empty separator line.
constexpr int kMaxMalformedLines = 3;

bool is_empty_line(std::string_view line) { return ascii::strip_line_ending(line).empty(); }

std::string_view strip_byte_order_mark(std::string_view text) {
  return ascii::strip_prefix(text, ascii::kByteOrderMark);
}

// Returns the first line of `text` and its indented continuation lines.
std::string_view get_folded_line(std::string_view text) {
  std::size_t end = text.find('\n');
  while (end != npos && ascii::is_blank(ascii::get_byte_or_nul(text, end + 1))) {
    end = text.find('\n', end + 1);
  }
  return end == npos ? text : text.substr(0, end + 1);
}

// Returns the size in bytes of the malformed lines before the next field, or 0 if no field follows.
std::size_t get_malformed_lines_size(std::string_view text) {
  std::size_t size = 0;
  for (int line_count = 0; line_count < kMaxMalformedLines; ++line_count) {
    const std::string_view remaining = text.substr(size);
    if (is_empty_line(ascii::get_first_line(remaining)) || remaining.starts_with("--")) break;
    size += get_folded_line(remaining).size();
    if (!parse_field_name(text.substr(size)).empty()) return size;
  }
  return 0;
}

void add_field(Entity& entity, Field field, ExceededLimits& limits) {
  if (field.value.size() > kMaxFieldBytes || entity.fields.size() == kMaxFields) {
    limits.add(Limit::header);
  }
  field.value = field.value.substr(0, kMaxFieldBytes);
  if (entity.fields.size() < kMaxFields) entity.fields.push_back(field);
}

}  // namespace

std::string_view find_field(std::span<const Field> fields, std::string_view name) {
  for (const Field& candidate : fields) {
    if (ascii::iequals(candidate.name, name)) return candidate.value;
  }
  return {};
}

std::string_view parse_field_name(std::string_view line) {
  line = line.substr(0, kMaxLineBytes);
  const std::size_t end =
      find_byte(line, 0, [](ByteBlock::Vector c) { return (c <= ' ') | (c > '~') | (c == ':'); });
  // RFC 5322 section 4.5 allows blanks before the colon.
  const std::string_view remaining = line.substr(ascii::skip_while(line, end, ascii::is_blank));
  const bool is_field = remaining.starts_with(':') && !remaining.starts_with("://");
  return is_field && ascii::is_alnum(line[0]) ? line.substr(0, end) : std::string_view{};
}

bool is_verdict_field(std::string_view name) {
  return ascii::iequals(name, "X-Chaff") || ascii::iequals(name, "X-Bogosity");
}

bool is_mbox_separator(std::string_view line) {
  if (!line.starts_with("From ") || !parse_field_name(line).empty()) return false;
  const std::string_view remaining = ascii::trim(line.substr(5));
  if (remaining.empty() || remaining == "-") return true;  // Thunderbird
  if (!remaining.contains(' ')) return remaining.contains('@');
  // Formats vary, but all include a time of day and a day or year.
  const std::size_t colon_offset = remaining.find(':', remaining.find(' '));
  return colon_offset != npos && ascii::is_digit(remaining[colon_offset - 1]) &&
         ascii::is_digit(ascii::get_byte_or_nul(remaining, colon_offset + 1)) &&
         std::ranges::count_if(remaining, ascii::is_digit) >= 7;
}

std::size_t get_from_line_size(std::string_view message) {
  const std::string_view text = strip_byte_order_mark(message);
  if (!text.starts_with("From ") || !parse_field_name(text).empty()) return 0;
  const std::string_view line = ascii::get_first_line(text);
  return line.ends_with('\n') ? message.size() - text.size() + line.size() : 0;
}

Entity split_entity(std::string_view bytes, ExceededLimits& limits) {
  Entity entity;
  entity.fields.reserve(32);
  for (;;) {
    // chaff inserts its verdict field before a byte order mark, which moves the mark to line two.
    const std::string_view remaining = strip_byte_order_mark(bytes);
    if (const std::string_view name = parse_field_name(remaining); !name.empty()) {
      const std::string_view line = get_folded_line(remaining);
      add_field(entity,
                {name, ascii::trim(
                           line.substr(ascii::skip_while(line, name.size(), ascii::is_blank) + 1))},
                limits);
      bytes = remaining.substr(line.size());
    } else if (const std::size_t malformed_size =
                   entity.fields.empty() ? 0 : get_malformed_lines_size(remaining);
               malformed_size > 0) {
      bytes = remaining.substr(malformed_size);
    } else {
      break;
    }
  }
  const std::string_view line = ascii::get_first_line(bytes);
  entity.body = is_empty_line(line) ? bytes.substr(line.size()) : bytes;
  return entity;
}

Entity split_message(std::string_view bytes, ExceededLimits& limits) {
  if (bytes.size() > kMaxMessageBytes) limits.add(Limit::size);
  bytes = strip_byte_order_mark(bytes.substr(0, kMaxMessageBytes));
  // Each hop may add a "From " line and escape the previous one.
  for (;;) {
    const std::string_view remaining = ascii::strip_prefix(bytes, ">");
    const std::size_t size = get_from_line_size(remaining);
    if (size == 0) break;
    if (!is_mbox_separator(remaining.substr(0, size)) &&
        parse_field_name(remaining.substr(size)).empty())
      break;
    bytes = remaining.substr(size);
  }
  // Headerless text must parse identically after a verdict field is prepended.
  if (is_verdict_field(parse_field_name(bytes))) {
    // Keeps text after a bare CR; otherwise a forged field could hide a whole message that has no
    // LF.
    const std::string_view field = get_folded_line(bytes);
    const std::size_t end = field.find('\r');
    const bool is_bare_cr = end != npos && ascii::get_byte_or_nul(field, end + 1) != '\n';
    bytes = strip_byte_order_mark(bytes.substr(is_bare_cr ? end + 1 : field.size()));
  }
  Entity message = split_entity(bytes, limits);
  // "URGENT: call now" is body text, although it has the syntax of a field.
  const bool has_mail_header =
      message.fields.empty() || std::ranges::any_of(message.fields, [](const Field& field) {
        return field.name.contains('-') ||
               get_field_origin(ascii::to_lower(field.name)) != FieldOrigin::unknown;
      });
  if (!has_mail_header) return {{}, bytes};
  return message;
}

}  // namespace chaff::mail
