#include "tokenizer/separated_letters.hpp"

#include <unicode/uchar.h>

#include <algorithm>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "tokenizer/unicode_words.hpp"

namespace chaff::tokenizer {
namespace {

constexpr std::size_t kMinSeparatedLetters = 4;
constexpr std::size_t kMinSeparatedSyllables = 3;
constexpr std::size_t kMaxSeparatedLetters = 256;
constexpr std::size_t kMaxAbbreviationLetters = 5;
constexpr std::size_t kMaxGapCharacters = 3;
// Within this distance after a separated word, two letters are sufficient for another.
constexpr std::size_t kPassageBytes = 24;

[[gnu::always_inline]] inline CharacterInfo peek_character(std::string_view text,
                                                           std::size_t offset) {
  return offset < text.size() ? get_character_info(utf8::read_code_point(text, offset))
                              : CharacterInfo{.character_class = CharacterClass::separator};
}

// The characters between two letters.
struct LetterGap {
  std::string_view text;
  std::size_t space_count = 0;
  std::size_t symbol_count = 0;

  // Punctuation may vary within a word, but a different amount of space ends it.
  [[nodiscard]] bool matches(const LetterGap& other) const {
    return space_count == other.space_count && (symbol_count == 0) == (other.symbol_count == 0);
  }
};

// Brackets, quotation marks and clause punctuation separate single letters in ordinary text.
bool is_gap_symbol(char32_t code_point) {
  if (code_point == U'.' || code_point == U'．') return true;
  const auto character = static_cast<UChar32>(code_point);
  return (U_GET_GC_MASK(character) & (U_GC_PD_MASK | U_GC_PC_MASK | U_GC_PO_MASK | U_GC_S_MASK)) !=
             0 &&
         code_point != U'=' && code_point != utf8::kReplacementCharacter &&
         u_hasBinaryProperty(character, UCHAR_TERMINAL_PUNCTUATION) == 0 &&
         u_hasBinaryProperty(character, UCHAR_QUOTATION_MARK) == 0;
}

LetterGap parse_letter_gap(std::string_view text, std::size_t start) {
  // The common case, which needs no character properties.
  if (ascii::get_byte_or_nul(text, start) == ' ' &&
      ascii::is_alnum(ascii::get_byte_or_nul(text, start + 1)))
    return {.text = text.substr(start, 1), .space_count = 1};
  LetterGap gap;
  std::size_t end = start;
  while (end < text.size() && gap.space_count + gap.symbol_count < kMaxGapCharacters) {
    std::size_t next_offset = end;
    const char32_t code_point = utf8::read_code_point(text, next_offset);
    const CharacterInfo character = get_character_info(code_point);
    if ((character.traits & CharacterInfo::is_letter_or_digit) != 0) break;
    if (character.folded == ' ') {
      ++gap.space_count;
    } else if (is_gap_symbol(code_point)) {
      ++gap.symbol_count;
    } else {
      break;
    }
    end = next_offset;
  }
  gap.text = text.substr(start, end - start);
  return gap;
}

// Returns the end of the character at `offset` if it is an isolated letter of `letter_class`, or 0.
std::size_t parse_isolated_letter(std::string_view text, std::size_t offset,
                                  CharacterClass letter_class) {
  if (offset >= text.size() ||
      get_character_info(utf8::read_code_point(text, offset)).character_class != letter_class)
    return 0;
  const CharacterInfo next = peek_character(text, offset);
  const bool is_joined =
      next.character_class == letter_class ||
      (letter_class == CharacterClass::letter &&
       (next.character_class == CharacterClass::digit ||
        (next.folded == '\'' && ascii::is_letter(ascii::get_byte_or_nul(text, offset + 1)))));
  return is_joined ? 0 : offset;
}

// Whether `letters` is a list such as "a b c d", "x x x x" or "M T W T F".
bool is_letter_list(std::string_view letters) {
  if (ascii::is_all_ascii(letters) && letters.find_first_of("aeiouyAEIOUY") == ascii::npos)
    return true;
  std::size_t offset = 0;
  std::size_t step_count = 0;
  for (char32_t previous = utf8::read_code_point(letters, offset); offset < letters.size();
       ++step_count) {
    const char32_t letter = utf8::read_code_point(letters, offset);
    if (letter != previous && letter != previous + 1) return false;
    previous = letter;
  }
  return step_count > 1;
}

}  // namespace

std::size_t SeparatedLetterParser::parse_word(std::size_t offset) {
  if (offset < rejected_end_) return 0;
  const CharacterClass letter_class = peek_character(text_, offset).character_class;
  std::size_t end = parse_isolated_letter(text_, offset, letter_class);
  if (end == 0) return 0;
  const LetterGap first_gap = parse_letter_gap(text_, end);
  // Initials are capitals followed by a dot and a space, and many Korean words have one syllable.
  if (first_gap.text.empty() ||
      (first_gap.space_count > 0 && first_gap.text[0] == '.' && !ascii::is_lower(text_[offset])) ||
      (letter_class == CharacterClass::hangul && first_gap.symbol_count == 0))
    return 0;
  if (parse_isolated_letter(text_, end + first_gap.text.size(), letter_class) == 0) return 0;
  letters_ = text_.substr(offset, end - offset);
  letter_count_ = 1;
  for (LetterGap gap = first_gap;
       !gap.text.empty() && gap.matches(first_gap) && letter_count_ < kMaxSeparatedLetters;
       gap = parse_letter_gap(text_, end), ++letter_count_) {
    const std::size_t start = end + gap.text.size();
    const std::size_t letter_end = parse_isolated_letter(text_, start, letter_class);
    if (letter_end == 0) break;
    // In "a f.r.e.e", the second letter starts the word.
    if (gap.symbol_count == 0 && letter_class == CharacterClass::letter) {
      const LetterGap next_gap = parse_letter_gap(text_, letter_end);
      if (next_gap.symbol_count > 0 && next_gap.space_count == 0 &&
          parse_isolated_letter(text_, letter_end + next_gap.text.size(), letter_class) != 0)
        break;
    }
    letters_ += text_.substr(start, letter_end - start);
    end = letter_end;
  }
  const bool is_in_passage = offset < passage_end_;
  std::size_t min_letters = kMinSeparatedLetters;
  if (letter_class == CharacterClass::hangul) min_letters = kMinSeparatedSyllables;
  if (is_in_passage || letter_class == CharacterClass::han) min_letters = 2;
  if (letter_count_ < min_letters) return 0;
  const bool is_abbreviation = !is_in_passage && first_gap.text == "." &&
                               letter_count_ <= kMaxAbbreviationLetters &&
                               ascii::get_byte_or_nul(text_, end) == '.';
  if (letter_class == CharacterClass::letter &&
      (is_abbreviation || letters_.size() > kMaxWordBytes || is_letter_list(letters_))) {
    rejected_end_ = end;
    return 0;
  }
  may_start_with_article_ = first_gap.text == " " && letter_count_ > kMinSeparatedLetters &&
                            !is_in_passage && (letters_[0] == 'a' || letters_[0] == 'A');
  return word_end_ = end;
}

void SeparatedLetterParser::append_word(WordList& words) {
  const std::size_t first_index = words.size();
  append_unicode_words(letters_, words);
  if (may_start_with_article_) append_unicode_words(std::string_view(letters_).substr(1), words);
  // Chinese forms and headings space out two-character words for alignment.
  if (letter_count_ < kMinSeparatedSyllables && word_end_ > passage_end_) return;
  for (std::size_t i = first_index; i < words.size(); ++i) words.set_type(i, WordType::separated);
  passage_end_ = word_end_ + kPassageBytes;
}

}  // namespace chaff::tokenizer
