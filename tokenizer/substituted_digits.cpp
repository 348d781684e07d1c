#include "tokenizer/substituted_digits.hpp"

#include <algorithm>
#include <string>

#include "base/common/ascii.hpp"

namespace chaff::tokenizer {
namespace {

// Indexed by digit. Unicode's confusable data has only "0" and "1".
constexpr std::string_view kLettersByDigit = "oi-eas-t--";
constexpr std::size_t kMinSubstitutedWordBytes = 4;
constexpr std::size_t kMaxSubstitutedWordBytes = 20;
constexpr std::size_t kMaxAdjacentDigits = 2;
constexpr std::size_t kMaxAdjacentConsonants = 4;
constexpr unsigned kMaxAmbiguousDigits = 2;

char get_letter_for_digit(char digit) {
  return kLettersByDigit[static_cast<std::size_t>(digit - '0')];
}

bool is_pronounceable(std::string_view word) {
  std::size_t consonant_count = 0;
  for (const char c : word) {
    consonant_count = std::string_view("aeiouy").contains(c) ? 0 : consonant_count + 1;
    if (consonant_count > kMaxAdjacentConsonants) return false;
  }
  return consonant_count < word.size() && !word.contains("ii");
}

}  // namespace

bool has_substituted_digits(std::string_view word) {
  if (word.size() < kMinSubstitutedWordBytes || word.size() > kMaxSubstitutedWordBytes)
    return false;
  std::size_t letter_count = 0;
  std::size_t adjacent_digit_count = 0;
  bool has_inner_digit = false;
  bool is_hexadecimal = true;
  for (const char c : word) {
    if (ascii::is_digit(c)) {
      if (get_letter_for_digit(c) == '-' || ++adjacent_digit_count > kMaxAdjacentDigits)
        return false;
      continue;
    }
    if (!ascii::is_letter(c)) return false;
    has_inner_digit = has_inner_digit || (adjacent_digit_count > 0 && letter_count > 0);
    is_hexadecimal = is_hexadecimal && c <= 'f';
    adjacent_digit_count = 0;
    ++letter_count;
  }
  // A digit at either end is usually a quantity or a version, unless it is a single zero.
  const bool has_outer_zero = letter_count + 1 == word.size() && letter_count >= 4 &&
                              (word.front() == '0' || word.back() == '0');
  return !is_hexadecimal && 2 * letter_count >= word.size() && (has_inner_digit || has_outer_zero);
}

void append_digit_readings(std::string_view word, WordList& words) {
  const unsigned ambiguous_count =
      std::min(static_cast<unsigned>(std::ranges::count(word, '1')), kMaxAmbiguousDigits);
  for (unsigned variant = 0; variant < 1U << ambiguous_count; ++variant) {
    std::string reading(word);
    unsigned choice_bits = variant;
    for (char& c : reading) {
      if (c == '1') {
        c = (choice_bits & 1) != 0 ? 'l' : 'i';
        choice_bits >>= 1;
      } else if (ascii::is_digit(c)) {
        c = get_letter_for_digit(c);
      }
    }
    if (is_pronounceable(reading)) words.add(reading, WordType::substituted_digits);
  }
}

}  // namespace chaff::tokenizer
