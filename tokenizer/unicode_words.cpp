#include "tokenizer/unicode_words.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/common/utf8.hpp"
#include "tokenizer/characters.hpp"
#include "tokenizer/icu_words.hpp"
#include "tokenizer/spelling.hpp"
#include "tokenizer/substituted_digits.hpp"

namespace chaff::tokenizer {
namespace {

// Accumulates the folded text of a word. The size saturates at `kMaxWordBytes` + 1, which marks the
// word as too long.
class WordBuffer {
 public:
  WordBuffer() = default;
  explicit WordBuffer(CharacterInfo first) { add(first); }

  void add(CharacterInfo character) {
    character.write(&bytes_[size_]);
    size_ = std::min(size_ + character.size, kMaxWordBytes + 1);
  }
  [[nodiscard]] std::string_view get_text() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, kMaxWordBytes + 1 + sizeof(CharacterInfo::folded)> bytes_{};
  std::size_t size_ = 0;
};

char32_t get_folded_code_point(CharacterInfo character) {
  std::size_t offset = 0;
  return utf8::read_code_point(WordBuffer(character).get_text(), offset);
}

// Scans the text one character at a time, skipping ignorable characters.
class WordSplitter {
 public:
  WordSplitter(std::string_view text, std::size_t start, SeparatedLetterParser* parser,
               WordList& words)
      : text_(text), parser_(parser), words_(words), next_offset_(start) {
    advance();
  }

  SegmentResult split() {
    bool has_undecodable = false;
    while (current_offset_ < text_.size()) {
      switch (current_.character_class) {
        case CharacterClass::han:
        case CharacterClass::hiragana: consume_bigrams(); break;
        case CharacterClass::katakana:
        case CharacterClass::hangul: consume_script_run(); break;
        case CharacterClass::letter:
        case CharacterClass::digit:
        case CharacterClass::underscore: consume_word(); break;
        case CharacterClass::other: delegate_to_icu(current_offset_); break;
        case CharacterClass::emoji:
          words_.add(WordBuffer(current_).get_text(), WordType::emoji);
          advance();
          break;
        case CharacterClass::undecodable:
          if (!std::exchange(has_undecodable, true)) words_.add("\uFFFD", WordType::undecodable);
          [[fallthrough]];
        default: advance();
      }
    }
    return {current_offset_, has_non_ascii_digits_};
  }

 private:
  // The end of the text is treated as a separator.
  [[gnu::always_inline]] void advance() {
    do {
      current_offset_ = next_offset_;
      current_ = current_offset_ < text_.size()
                     ? get_character_info(utf8::read_code_point(text_, next_offset_))
                     : CharacterInfo{.character_class = CharacterClass::separator};
    } while (current_.character_class == CharacterClass::ignorable);
  }

  // Consumes the current character, composed with any voicing mark that follows it.
  [[gnu::always_inline]] CharacterInfo consume_syllable() {
    const CharacterInfo syllable = current_;
    advance();
    if (current_.character_class != CharacterClass::voicing_mark) return syllable;
    const char32_t composed =
        compose_voiced_kana(get_folded_code_point(syllable), get_folded_code_point(current_));
    advance();
    return composed != 0 ? get_character_info(composed) : syllable;
  }

  // Returns false, and consumes nothing, unless a separated word starts at `start_offset`.
  bool consume_separated_word(std::size_t start_offset) {
    const std::size_t end = parser_ != nullptr ? parser_->parse_word(start_offset) : 0;
    if (end == 0) return false;
    parser_->append_word(words_);
    next_offset_ = end;
    advance();
    return true;
  }

  void consume_bigrams() {
    const std::size_t run_start = current_offset_;
    const CharacterClass run_class = current_.character_class;
    CharacterInfo first = consume_syllable();
    if (current_.character_class != run_class) {
      if (run_class != CharacterClass::han || !consume_separated_word(run_start))
        words_.add(WordBuffer(first).get_text(), WordType::plain);
      return;
    }
    while (current_.character_class == run_class) {
      const CharacterInfo second = consume_syllable();
      words_.add_bigram(first, second);
      first = second;
    }
  }

  void consume_script_run() {
    const std::size_t run_start = current_offset_;
    const CharacterClass run_class = current_.character_class;
    WordBuffer word(consume_syllable());
    if (current_.character_class != run_class && consume_separated_word(run_start)) return;
    while (current_.character_class == run_class) word.add(consume_syllable());
    words_.add(word.get_text(), WordType::plain);
    if (run_class == CharacterClass::hangul && word.get_text().size() <= kMaxWordBytes)
      words_.add(remove_korean_particle(word.get_text()), WordType::plain);
  }

  void consume_word() {
    const std::size_t word_start = current_offset_;
    if (starts_with_isolated_letter() && consume_separated_word(word_start)) return;
    bool has_digit = false;
    WordBuffer word;
    unsigned traits = 0;
    int uppercase_count = 0;
    int script = -1;
    for (CharacterClass previous_class = current_.character_class;;) {
      const CharacterInfo character = current_;
      if (character.character_class == CharacterClass::mid_word ||
          character.character_class == CharacterClass::mid_number) {
        advance();
        const bool is_joined = current_.character_class == previous_class &&
                               (previous_class == CharacterClass::digit ||
                                (previous_class == CharacterClass::letter &&
                                 character.character_class == CharacterClass::mid_word));
        if (!is_joined) break;
        word.add(character);
        continue;
      }
      if (character.character_class < CharacterClass::letter ||
          character.character_class > CharacterClass::underscore)
        break;
      if (character.character_class == CharacterClass::letter) {
        // A mixed-script word may contain confusables.
        if (script >= 0 && script != character.script) return delegate_to_icu(word_start);
        script = character.script;
      } else if (character.character_class == CharacterClass::digit) {
        has_digit = true;
        has_non_ascii_digits_ |= (character.traits & CharacterInfo::needs_folding) != 0;
      }
      word.add(character);
      traits |= character.traits;
      uppercase_count += (character.traits & CharacterInfo::is_upper) != 0 ? 1 : 0;
      previous_class = character.character_class;
      advance();
    }
    if (current_.character_class == CharacterClass::other) return delegate_to_icu(word_start);
    if ((traits & CharacterInfo::is_letter_or_digit) == 0) return;
    const bool has_lowercase = (traits & CharacterInfo::is_lower) != 0;
    words_.add(word.get_text(), classify_letter_case(uppercase_count, has_lowercase));
    // Random identifiers mix the cases.
    if (has_digit && parser_ != nullptr && (uppercase_count < 2 || !has_lowercase) &&
        has_substituted_digits(word.get_text()))
      append_digit_readings(word.get_text(), words_);
  }

  [[nodiscard]] bool starts_with_isolated_letter() const {
    std::size_t offset = next_offset_;
    return current_.character_class == CharacterClass::letter &&
           (offset >= text_.size() ||
            get_character_info(utf8::read_code_point(text_, offset)).character_class !=
                CharacterClass::letter);
  }

  // Passes the text from `start_offset` up to the next word terminator to ICU.
  void delegate_to_icu(std::size_t start_offset) {
    for (; current_.character_class < CharacterClass::separator; advance())
      has_non_ascii_digits_ |= (current_.traits & CharacterInfo::is_decorative_letter) != 0;
    append_icu_words(text_.substr(start_offset, current_offset_ - start_offset), words_);
  }

  std::string_view text_;
  SeparatedLetterParser* parser_;
  WordList& words_;
  bool has_non_ascii_digits_ = false;
  CharacterInfo current_;
  std::size_t current_offset_ = 0;  // The offset of `current_`.
  std::size_t next_offset_;
};

}  // namespace

void append_unicode_words(std::string_view text, WordList& words) {
  append_segment_words(text, 0, nullptr, words);
}

SegmentResult append_segment_words(std::string_view text, std::size_t start,
                                   SeparatedLetterParser* parser, WordList& words) {
  return WordSplitter(text, start, parser, words).split();
}

}  // namespace chaff::tokenizer
