#include "tokenizer/icu_words.hpp"

#include <unicode/brkiter.h>
#include <unicode/utext.h>

#include <memory>

#include "base/common/icu_status.hpp"
#include "base/common/utf8.hpp"
#include "tokenizer/characters.hpp"
#include "tokenizer/confusables.hpp"
#include "tokenizer/spelling.hpp"

namespace chaff::tokenizer {
namespace {

// ICU's word break iterator. Each thread creates one on first use.
class IcuWordBreaker {
 public:
  IcuWordBreaker() {
    IcuStatus status;
    break_iterator_.reset(icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
    status.assertSuccess();
  }

  void append_words(std::string_view text, WordList& words) {
    load_text(text);
    IcuStatus status;
    UText source = UTEXT_INITIALIZER;
    break_iterator_->setText(
        utext_openUChars(&source, text_.data(), static_cast<int64_t>(text_.size()), status),
        status);
    utext_close(&source);
    status.assertSuccess();
    for (int32_t start = 0, end = 0; (end = break_iterator_->next()) != icu::BreakIterator::DONE;
         start = end) {
      append_segment({text_.data() + start, static_cast<std::size_t>(end - start)}, words);
    }
  }

 private:
  void load_text(std::string_view text) {
    text_.clear();
    for (std::size_t offset = 0; offset < text.size();) {
      char32_t code_point = utf8::read_code_point(text, offset);
      const CharacterInfo character = get_character_info(code_point);
      if (character.character_class == CharacterClass::ignorable) continue;
      if (code_point == '@' || code_point == ':') code_point = ' ';
      if (code_point == U'’') code_point = '\'';
      if ((character.traits & CharacterInfo::is_decorative_letter) != 0)
        code_point = to_plain_letter(code_point);
      if (code_point > 0xFFFF) text_ += U16_LEAD(code_point);
      text_ += code_point > 0xFFFF ? U16_TRAIL(code_point) : static_cast<char16_t>(code_point);
    }
  }

  void append_segment(std::u16string_view segment, WordList& words) {
    unsigned traits = 0;
    int uppercase_count = 0;
    bytes_.clear();
    for (std::size_t offset = 0; offset < segment.size();) {
      UChar32 code_point = segment[offset++];
      if (U16_IS_LEAD(segment[offset - 1]))
        code_point = U16_GET_SUPPLEMENTARY(code_point, segment[offset++]);
      const unsigned character_traits =
          get_character_info(static_cast<char32_t>(code_point)).traits;
      traits |= character_traits;
      uppercase_count += (character_traits & CharacterInfo::is_upper) != 0 ? 1 : 0;
      // Omits an emoji's modifiers, such as skin tone.
      if ((traits & CharacterInfo::is_pictographic) == 0 || bytes_.empty())
        utf8::append_code_point(bytes_, static_cast<char32_t>(code_point));
    }
    if ((traits & CharacterInfo::is_letter_or_digit) == 0) {
      if ((traits & (CharacterInfo::is_pictographic | CharacterInfo::is_regional_indicator)) != 0)
        words.add(bytes_, WordType::emoji);
      return;
    }
    WordType type = classify_letter_case(uppercase_count, (traits & CharacterInfo::is_lower) != 0);
    if ((traits &
         (CharacterInfo::is_upper | CharacterInfo::is_lower | CharacterInfo::needs_folding)) != 0) {
      icu::UnicodeString word(segment.data(), static_cast<int32_t>(segment.size()));
      const bool has_foreign_marks = remove_foreign_marks(word);
      const bool has_confusables = replace_confusables(word);
      if (has_foreign_marks || has_confusables) {
        type = has_confusables ? WordType::mixed_script : WordType::added_marks;
        bytes_.clear();
        word.toUTF8String(bytes_);
      }
      bytes_ = fold_word(bytes_);
    }
    words.add(bytes_, type);
  }

  std::unique_ptr<icu::BreakIterator> break_iterator_;
  std::u16string text_;
  std::string bytes_;
};

}  // namespace

void append_icu_words(std::string_view text, WordList& words) {
  thread_local IcuWordBreaker breaker;
  if (text.size() > kMaxWordBytes) return breaker.append_words(text, words);

  // Words recur, and ICU's segmentation is many times slower than a cache lookup.
  struct CacheEntry {
    std::string text;
    WordList words;
  };
  thread_local std::array<std::unique_ptr<CacheEntry>, 1024> cache;
  std::unique_ptr<CacheEntry>& entry = cache[compute_stable_hash(text) % cache.size()];
  if (!entry) entry = std::make_unique<CacheEntry>();
  if (entry->text != text) {
    entry->text.clear();
    entry->words.clear();
    breaker.append_words(text, entry->words);
    entry->text = text;
  }
  for (std::size_t i = 0; i < entry->words.size(); ++i)
    words.add(entry->words[i].text, entry->words[i].type);
}

}  // namespace chaff::tokenizer
