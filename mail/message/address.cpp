#include "mail/message/address.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "base/common/ascii.hpp"
#include "mail/message/parameters.hpp"

namespace chaff::mail {
namespace {

// Accumulates one entry of an address list (RFC 5322 section 3.4), one byte at a time.
class AddressBuilder {
 public:
  void append_char(char c) {
    (is_in_brackets_ ? *bracketed_text_ : unbracketed_text_) += ascii::to_lower_char(c);
  }

  void append_quoted_local_part(std::string_view text) {
    for (const char c : text) append_char(c == '@' || ascii::is_space(c) ? '_' : c);
  }

  void open_brackets() {
    bracketed_text_.emplace();
    is_in_brackets_ = true;
  }
  void close_brackets() { is_in_brackets_ = false; }
  [[nodiscard]] bool is_in_brackets() const { return is_in_brackets_; }

  [[nodiscard]] bool has_brackets() const { return bracketed_text_.has_value(); }
  [[nodiscard]] bool is_blank() const {
    return !bracketed_text_ && ascii::trim(unbracketed_text_).empty();
  }

  // Returns an empty string unless the accumulated text is a syntactically valid address.
  [[nodiscard]] std::string get_address() const {
    std::string_view text = ascii::trim(bracketed_text_ ? *bracketed_text_ : unbracketed_text_);
    if (text.ends_with('.')) text.remove_suffix(1);
    const std::size_t at_sign_offset = text.find('@');
    const bool is_address = at_sign_offset != 0 && at_sign_offset < text.size() - 1 &&
                            at_sign_offset == text.rfind('@') &&
                            std::ranges::none_of(text, ascii::is_space) && !text.starts_with("=?");
    return is_address && !text.empty() ? std::string(text) : "";
  }

 private:
  std::string unbracketed_text_;
  std::optional<std::string> bracketed_text_;
  bool is_in_brackets_ = false;
};

std::string_view extract_display_name(std::string_view entry_text, bool has_brackets) {
  if (has_brackets) return entry_text.substr(0, entry_text.rfind('<'));
  ascii::consume_until(entry_text, '(');
  return entry_text.substr(0, entry_text.rfind(')'));
}

}  // namespace

std::vector<std::string> parse_addresses(std::string_view field_value) {
  return parse_address_entries(field_value) | std::views::transform(&AddressEntry::address) |
         std::ranges::to<std::vector>();
}

std::vector<AddressEntry> parse_address_entries(std::string_view field_value) {
  std::vector<AddressEntry> entries;
  AddressBuilder builder;
  std::size_t entry_start = 0;
  std::size_t offset = 0;
  const auto finish_address = [&] {
    if (!builder.is_blank()) {
      entries.emplace_back(
          builder.get_address(),
          extract_display_name(field_value.substr(entry_start, offset - entry_start),
                               builder.has_brackets()));
      // An invalid entry is usually the start of an unquoted name, as in "Lee, Ann <...>".
      if (!entries.back().address.empty()) entry_start = std::min(offset, field_value.size());
    }
    builder = {};
  };
  for (; offset < field_value.size() && entries.size() < kMaxAddresses; ++offset) {
    const char c = field_value[offset];
    // Mail clients disagree on which of two addresses with no separating comma applies, so return
    // both.
    if (builder.has_brackets() && (c == '<' || (!builder.is_in_brackets() && ascii::is_alnum(c))))
      finish_address();
    if (c == '"' || c == '(') {
      const std::size_t start =
          std::exchange(offset, find_closing_delimiter(field_value, offset)) + 1;
      if (c == '"' && offset + 1 < field_value.size() && field_value[offset + 1] == '@') {
        builder.append_quoted_local_part(field_value.substr(start, offset - start));
      } else {
        builder.append_char(' ');
      }
    } else if (c == '<') {
      builder.open_brackets();
    } else if (c == '>') {
      builder.close_brackets();
    } else if (builder.is_in_brackets() || (c != ',' && c != ';' && c != ':')) {
      builder.append_char(c);
    } else if (c == ':' && !builder.has_brackets() && builder.get_address().empty()) {
      builder = {};  // Discards the group's display name.
    } else {
      finish_address();
    }
  }
  finish_address();
  return entries;
}

std::string normalize_address(std::string_view address) {
  std::string normalized = ascii::to_lower(ascii::strip_prefix(ascii::trim(address), "<"));
  if (normalized.ends_with('>')) normalized.pop_back();
  const std::size_t at_sign_offset = std::min(normalized.rfind('@'), normalized.size());
  if (const std::size_t plus_offset = normalized.find('+');
      plus_offset > 0 && plus_offset < at_sign_offset)
    normalized.erase(plus_offset, at_sign_offset - plus_offset);
  return normalized;
}

}  // namespace chaff::mail
