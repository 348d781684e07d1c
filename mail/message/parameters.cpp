#include "mail/message/parameters.hpp"

#include <map>
#include <optional>

#include "base/common/ascii.hpp"
#include "mail/message/charset.hpp"
#include "mail/message/transfer_encoding.hpp"

namespace chaff::mail {
namespace {

using ascii::get_byte_or_nul;
using ascii::npos;

std::size_t skip_space_and_comments(std::string_view text, std::size_t offset) {
  for (int depth = 0; offset < text.size(); ++offset) {
    if (text[offset] == '(') {
      ++depth;
    } else if (depth > 0) {
      if (text[offset] == ')') --depth;
    } else if (!ascii::is_space(text[offset])) {
      break;
    }
  }
  return offset;
}

struct Parameter {
  std::string_view name;
  std::string value;
};

std::string consume_quoted_value(std::string_view& text) {
  std::string value;
  std::size_t offset = 1;
  for (; offset < text.size() && text[offset] != '"'; ++offset) {
    if (text[offset] == '\\' && offset + 1 < text.size()) ++offset;
    if (text[offset] != '\r' && text[offset] != '\n') value += text[offset];
  }
  text.remove_prefix(std::min(offset + 1, text.size()));
  return value;
}

// Senders omit semicolons and quotes, so an unquoted value may contain spaces. It ends where the
// next parameter or a comment appears to start.
std::string consume_unquoted_value(std::string_view& text) {
  const auto is_word_char = [](char c) { return c != ';' && !ascii::is_space(c); };
  std::size_t end = ascii::skip_while(text, 0, is_word_char);
  for (;;) {
    const std::size_t start = ascii::skip_while(text, end, ascii::is_blank);
    const std::size_t word_end = ascii::skip_while(text, start, is_word_char);
    const std::string_view word = text.substr(start, word_end - start);
    if (word.empty() || word[0] == '(' || word.contains('=')) break;
    end = word_end;
  }
  std::string value(text.substr(0, end));
  text.remove_prefix(end);
  return value;
}

std::optional<Parameter> consume_parameter(std::string_view& text) {
  const std::size_t equals_offset = text.find('=');
  if (equals_offset == npos) return std::nullopt;
  std::string_view name = ascii::trim_end(text.substr(0, equals_offset));
  name.remove_prefix(name.find_last_of("; \t\n\")") + 1);
  text.remove_prefix(skip_space_and_comments(text, equals_offset + 1));
  return Parameter{
      name, text.starts_with('"') ? consume_quoted_value(text) : consume_unquoted_value(text)};
}

struct ParameterSection {
  std::string text;
  bool is_encoded;
};

std::string join_sections(const std::map<unsigned, ParameterSection>& sections) {
  std::string charset;
  std::string bytes;
  std::string escaped;  // Concatenated before decoding, since a section may end inside an escape.
  for (const auto& [section_number, section] : sections) {
    std::string_view text = section.text;
    if (section.is_encoded && section_number == sections.begin()->first &&
        std::ranges::count(text, '\'') >= 2) {
      charset = ascii::consume_until(text, '\'');
      ascii::consume_until(text, '\'');
    }
    if (section.is_encoded) {
      escaped += text;
    } else {
      bytes += decode_percent(escaped).append(text);
      escaped.clear();
    }
  }
  return to_utf8(bytes + decode_percent(escaped), charset);
}

}  // namespace

std::size_t find_closing_delimiter(std::string_view text, std::size_t offset) {
  const bool is_comment = text[offset] == '(';
  for (int depth = 1; ++offset < text.size();) {
    if (text[offset] == '\\') {
      ++offset;
    } else if (is_comment && text[offset] == '(') {
      ++depth;
    } else if (text[offset] == (is_comment ? ')' : '"') && --depth == 0) {
      break;
    }
  }
  return offset;
}

std::string parse_main_value(std::string_view field_value) {
  const auto is_token_char = [](char c) {
    return ascii::is_alnum(c) || c == '-' || c == '+' || c == '.' || c == '_';
  };
  std::string value;
  std::size_t offset = skip_space_and_comments(field_value, 0);
  if (get_byte_or_nul(field_value, offset) == '"') ++offset;
  for (;;) {
    const std::size_t end = ascii::skip_while(field_value, offset, is_token_char);
    value += ascii::to_lower(field_value.substr(offset, end - offset));
    offset = skip_space_and_comments(field_value, end);
    if (get_byte_or_nul(field_value, offset) != '/') return value;
    value += '/';
    offset = skip_space_and_comments(field_value, offset + 1);
  }
}

std::string parse_parameter(std::string_view field_value, std::string_view name) {
  std::optional<std::string> simple_value;
  std::map<unsigned, ParameterSection> sections;
  while (auto parsed = consume_parameter(field_value)) {
    if (!ascii::istarts_with(parsed->name, name)) continue;
    std::string_view suffix = parsed->name.substr(name.size());
    if (suffix.empty() && !simple_value) {
      simple_value = std::move(parsed->value);
    } else if (suffix.starts_with('*')) {
      const bool is_encoded = suffix.ends_with('*');
      suffix.remove_prefix(1);
      const auto section_number = ascii::parse_number<unsigned>(ascii::consume_until(suffix, '*'));
      sections.try_emplace(section_number.value_or(0),
                           ParameterSection{std::move(parsed->value), is_encoded});
    }
  }
  return sections.empty() ? simple_value.value_or("") : join_sections(sections);
}

}  // namespace chaff::mail
