#include "tokenizer/numbers.hpp"

#include <unicode/uchar.h>

#include <algorithm>
#include <string>

#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"
#include "base/common/utf8.hpp"

namespace chaff::tokenizer {
namespace {

using ascii::get_byte_or_nul;
using ascii::is_digit;

// E.164 allows at most 15 digits.
constexpr std::size_t kMinPhoneDigits = 7;
constexpr std::size_t kMaxPhoneDigits = 15;
constexpr std::size_t kMaxAmountBytes = 16;

[[gnu::always_inline]] inline std::size_t find_digit(std::string_view text, std::size_t offset) {
  return find_byte(text, offset,
                   [](ByteBlock::Vector c) { return ByteBlock::is_in_range(c, '0', '9'); });
}

// Returns the currency sign that starts at `offset`, or an empty string.
std::string_view parse_currency_sign(std::string_view text, std::size_t offset) {
  if (offset >= text.size()) return {};
  if (ascii::is_ascii(text[offset])) return text[offset] == '$' ? "$" : "";
  std::size_t end = offset;
  const bool is_currency_sign =
      u_charType(static_cast<UChar32>(utf8::read_code_point(text, end))) == U_CURRENCY_SYMBOL;
  return is_currency_sign ? text.substr(offset, end - offset) : "";
}

std::string_view find_adjacent_currency_sign(std::string_view text, std::size_t start,
                                             std::size_t end) {
  if (start > 0 && text[start - 1] == ' ') --start;
  if (start > 0) {
    const std::string_view sign =
        parse_currency_sign(text, utf8::truncate_to_bytes(text, start - 1).size());
    if (!sign.empty()) return sign;
  }
  if (get_byte_or_nul(text, end) == ' ') ++end;
  const std::string_view sign = parse_currency_sign(text, end);
  return is_digit(get_byte_or_nul(text, end + sign.size())) ? "" : sign;
}

// Returns the end of the digit sequence at `offset`, which may contain single dots and commas.
std::size_t find_amount_end(std::string_view text, std::size_t offset) {
  for (;; ++offset) {
    offset = ascii::skip_while(text, offset, is_digit);
    const char next = get_byte_or_nul(text, offset);
    if ((next != '.' && next != ',') || !is_digit(get_byte_or_nul(text, offset + 1))) return offset;
  }
}

// Returns the digit that `c` is or resembles, or 0.
char to_resembled_digit(char c) {
  if (c == 'O' || c == 'o') return '0';
  if (c == 'l' || c == 'I') return '1';
  return is_digit(c) ? c : '\0';
}

// Returns the ASCII form of a character that separates the groups of a phone number, or 0.
char to_phone_separator(char32_t code_point) {
  if (code_point >= 0x80) {
    const CharacterInfo character = get_character_info(code_point);
    if ((character.traits & CharacterInfo::is_letter_or_digit) != 0) return '\0';
    if (code_point == U'·' || code_point == U'•' || code_point == U'・' ||
        u_hasBinaryProperty(static_cast<UChar32>(code_point), UCHAR_DASH) != 0)
      return '-';
    code_point = character.folded;
  }
  return code_point == ' ' || code_point == '-' || code_point == '(' || code_point == ')'
             ? static_cast<char>(code_point)
             : '\0';
}

std::size_t skip_ignorable_characters(std::string_view text, std::size_t offset) {
  for (std::size_t next_offset = offset;
       !ascii::is_ascii(get_byte_or_nul(text, offset)) &&
       get_character_info(utf8::read_code_point(text, next_offset)).character_class ==
           CharacterClass::ignorable;)
    offset = next_offset;
  return offset;
}

struct PhoneNumber {
  std::string text;  // ASCII digits and separators.
  std::size_t end = 0;
  bool has_letters = false;
};

// Returns the end of the group of digits at `offset`. The group includes letters that resemble
// digits if it is a whole word, and has a digit or three characters.
[[gnu::always_inline]] inline std::size_t find_group_end(std::string_view text,
                                                         std::size_t offset) {
  const std::size_t digits_end = ascii::skip_while(text, offset, is_digit);
  const std::size_t end = ascii::skip_while(text.substr(0, offset + kMaxPhoneDigits), digits_end,
                                            [](char c) { return to_resembled_digit(c) != 0; });
  if (end <= digits_end || ascii::is_alnum(get_byte_or_nul(text, end))) return digits_end;
  const std::string_view group = text.substr(offset, end - offset);
  return std::ranges::any_of(group, is_digit) || group.contains("OO") ? end : digits_end;
}

// Parses the groups of digits at `offset`, which have up to two separators between them.
void parse_phone_number(std::string_view text, std::size_t offset, PhoneNumber& number) {
  number.text.clear();
  number.has_letters = false;
  number.end = offset;
  std::size_t digits_size = 0;
  for (std::size_t end = 0; (end = find_group_end(text, offset)) > offset;) {
    for (const char c : text.substr(offset, end - offset)) {
      number.text += to_resembled_digit(c);
      number.has_letters |= !is_digit(c);
    }
    digits_size = number.text.size();
    // After a prefix, as in "+1 202.555.0118", groups of three digits may be followed by a dot.
    if (get_byte_or_nul(text, end) == '.' && end - offset == 3 && digits_size > 3 &&
        ascii::skip_while(text, end + 1, is_digit) > end + 3) {
      number.text += '-';
      number.end = end;
      offset = end + 1;
      continue;
    }
    number.end = offset = skip_ignorable_characters(text, end);
    while (offset < text.size() && number.text.size() < digits_size + 2) {
      std::size_t next_offset = offset;
      const char separator = to_phone_separator(utf8::read_code_point(text, next_offset));
      if (separator == 0) break;
      number.text += separator;
      offset = next_offset;
    }
  }
  number.text.resize(digits_size);
}

// Whether no further group of a phone number can follow the digits that end at `offset`.
bool ends_number(std::string_view text, std::size_t offset) {
  const auto is_terminator = [](char c) {
    return ascii::is_ascii(c) && to_resembled_digit(c) == 0 && c != ' ' && c != '-' && c != '(' &&
           c != ')';
  };
  const char next = get_byte_or_nul(text, offset);
  return is_terminator(next) || (next == ' ' && is_terminator(get_byte_or_nul(text, offset + 1)));
}

// Distinguishes "202.555.0116" from an IP address, a date, a version and "1.000.000.000".
bool is_dotted_phone_number(std::string_view number) {
  constexpr std::size_t kMinDottedPhoneBytes = 11;
  if (number.size() < kMinDottedPhoneBytes || number.contains(',')) return false;
  std::size_t max_size = ascii::consume_until(number, '.').size();
  std::size_t group_count = 1;
  bool has_only_thousands = true;
  for (; !number.empty(); ++group_count) {
    const std::size_t size = ascii::consume_until(number, '.').size();
    if (size < 2) return false;
    has_only_thousands = has_only_thousands && size == 3;
    max_size = std::max(max_size, size);
  }
  return group_count >= 3 && max_size <= 4 &&
         (max_size == 4 || (group_count > 4 && !has_only_thousands));
}

void add_price_features(std::string_view sign, std::string_view amount,
                        FeatureCollector& collector) {
  static const FeatureKind price_kind("price");
  static const FeatureKind shape_kind("price-shape");
  std::string text = std::string(sign).append(amount.substr(0, kMaxAmountBytes));
  collector.add(price_kind, text);
  std::ranges::replace_if(text, is_digit, '9');
  collector.add(shape_kind, text);
}

bool is_date(std::string_view number) {
  return number.size() >= 10 &&
         ((number[4] == '-' && number[7] == '-') || (number[2] == '-' && number[5] == '-'));
}

// Returns whether `number` is a phone number.
bool add_phone_features(std::string_view number, FeatureCollector& collector) {
  static const FeatureKind phone_kind("phone");
  static const FeatureKind shape_kind("phone-shape");
  if (number.size() < kMinPhoneDigits || is_date(number)) return false;
  std::string digits;
  std::ranges::copy_if(number, std::back_inserter(digits), is_digit);
  if (digits.size() < kMinPhoneDigits || digits.size() > kMaxPhoneDigits) return false;
  collector.add(phone_kind, digits);
  // The first two digits identify a premium-rate or international number.
  std::fill(digits.begin() + 2, digits.end(), 'x');
  collector.add(shape_kind, digits);
  return true;
}

// Adds the words that `number` would have given if it had been written with digits only.
void add_digit_groups(std::string_view number, FeatureCollector& collector) {
  static const FeatureKind body_kind("body");
  static const FeatureKind trait_kind("trait");
  collector.add(trait_kind, "letters-for-digits");
  for (std::size_t start = 0; (start = find_digit(number, start)) < number.size();) {
    const std::size_t end = ascii::skip_while(number, start, is_digit);
    collector.add(body_kind, number.substr(start, end - start));
    start = end;
  }
}

// Returns the start of the word whose first digit is at `offset`, if that word is a group of a
// phone number such as "O800". Otherwise returns `offset`.
std::size_t find_group_start(std::string_view text, std::size_t offset) {
  std::size_t start = offset;
  while (start > 0 && offset - start < 2 && to_resembled_digit(text[start - 1]) != 0) --start;
  return start == offset || (start > 0 && ascii::is_alnum(text[start - 1])) ||
                 find_group_end(text, start) <= offset
             ? offset
             : start;
}

}  // namespace

void add_number_features(std::string_view text, FeatureCollector& collector) {
  PhoneNumber number;
  for (std::size_t offset = 0; (offset = find_digit(text, offset)) < text.size();) {
    const std::size_t start = offset;
    offset = find_amount_end(text, start);
    if (const auto sign = find_adjacent_currency_sign(text, start, offset); !sign.empty()) {
      add_price_features(sign, text.substr(start, offset - start), collector);
    } else if (offset - start < kMinPhoneDigits && ends_number(text, offset)) {
      // Most numbers are short, and need no further parsing.
    } else if (const auto digits = text.substr(start, offset - start);
               is_dotted_phone_number(digits)) {
      add_phone_features(digits, collector);
    } else {
      parse_phone_number(text, find_group_start(text, start), number);
      if (add_phone_features(number.text, collector) && number.has_letters)
        add_digit_groups(number.text, collector);
      offset = std::max(offset, number.end);
    }
  }
}

std::string convert_digits_to_ascii(std::string_view text) {
  // Matches UTF-8 lead bytes, except those of U+3000 to U+9FFF, which has no decimal digits.
  const auto may_start_digit = [](ByteBlock::Vector c) {
    return ByteBlock::is_in_range(c, 0xD9 - 256, 0xE2 - 256) |
           ByteBlock::is_in_range(c, 0xEA - 256, 0xF0 - 256);
  };
  std::string result;
  result.reserve(text.size());
  for (std::size_t offset = 0;;) {
    const std::size_t start = find_byte(text, offset, may_start_digit);
    result += text.substr(offset, start - offset);
    if (start == text.size()) return result;
    offset = start;
    const char32_t code_point = utf8::read_code_point(text, offset);
    const CharacterInfo character = get_character_info(code_point);
    char32_t plain = character.character_class == CharacterClass::digit ? character.folded : 0;
    if ((character.traits & CharacterInfo::is_decorative_letter) != 0)
      plain = to_plain_letter(code_point);
    if (code_point == U'．') plain = U'.';
    if (plain != 0 && plain < 0x80) {
      result += static_cast<char>(plain);
    } else {
      result += text.substr(start, offset - start);
    }
  }
}

}  // namespace chaff::tokenizer
