#include "tokenizer/accents.hpp"

#include <unicode/uchar.h>
#include <unicode/ures.h>
#include <unicode/uscript.h>
#include <unicode/uset.h>

#include <array>
#include <mutex>
#include <string>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "tokenizer/confusables.hpp"

namespace chaff::tokenizer {
namespace {

using LetterSet = AccentDetector::LetterSet;

// The most common languages are first, since each is loaded only if the previous ones mismatch.
constexpr std::array kLatinLanguages{"de", "fr", "es", "pt", "it", "pl", "tr", "sv", "da", "cs",
                                     "vi", "nl", "ro", "hu", "sk", "hr", "fi", "nb", "ca", "et",
                                     "lt", "lv", "is", "az", "sq", "mt", "af", "eo", "fo"};
constexpr std::size_t kMaxAccentedWords = 1000;
constexpr std::size_t kMinAlphabetChanges = 2;
constexpr std::size_t kMaxWordsPerAlphabetChange = 8;
// The index of combining marks and of all letters that are in none of the alphabets.
constexpr std::size_t kOtherLetterIndex = 0;

std::size_t get_letter_index(char32_t letter) {
  if (letter < 0x300) return letter;
  return letter >= 0x1E00 && letter < 0x1F00 ? letter - 0x1E00 + 0x300 : kOtherLetterIndex;
}

// Returns every letter if ICU has no data for `language`, which disables the detection.
LetterSet load_alphabet(const char* language) {
  UErrorCode status = U_ZERO_ERROR;
  // `ulocdata_open` also requires the language names, which a static build omits.
  const icu::LocalUResourceBundlePointer bundle(ures_open(nullptr, language, &status));
  int32_t pattern_length = 0;
  const char16_t* pattern =
      ures_getStringByKey(bundle.getAlias(), "ExemplarCharacters", &pattern_length, &status);
  const icu::LocalUSetPointer exemplars(
      uset_openPatternOptions(pattern, pattern_length, USET_IGNORE_SPACE, &status));
  LetterSet alphabet;
  if (U_FAILURE(status) != 0 || uset_size(exemplars.getAlias()) == 0) return alphabet.set();
  for (int32_t i = 0, size = uset_size(exemplars.getAlias()); i < size; ++i)
    alphabet.set(get_letter_index(static_cast<char32_t>(uset_charAt(exemplars.getAlias(), i))));
  // Romanian is also written with the cedilla forms of its letters.
  if (alphabet[U'ș']) alphabet.set(U'ş').set(U'ţ');
  return alphabet.reset(kOtherLetterIndex);
}

bool is_in_one_alphabet(const LetterSet& letters) {
  static std::array<LetterSet, kLatinLanguages.size()> alphabets;
  static std::array<std::once_flag, kLatinLanguages.size()> load_flags;
  for (std::size_t i = 0; i < alphabets.size(); ++i) {
    std::call_once(load_flags[i], [i] { alphabets[i] = load_alphabet(kLatinLanguages[i]); });
    if ((letters & alphabets[i]) == letters) return true;
  }
  return false;
}

LetterSet collect_accented_letters(std::string_view word) {
  LetterSet letters;
  for (std::size_t offset = 0; offset < word.size();) {
    const char32_t letter = utf8::read_code_point(word, offset);
    if (letter >= 0x80) letters.set(get_letter_index(letter));
  }
  return letters;
}

bool is_combining_diacritic(char32_t code_point) {
  return code_point >= 0x300 && code_point < 0x370;
}

std::size_t count_alphabet_changes(const WordList& words) {
  std::size_t change_count = 0;
  LetterSet run_letters;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const LetterSet letters = collect_accented_letters(words[i].text);
    if ((run_letters & letters) == letters) continue;
    if (!is_in_one_alphabet(letters)) {
      change_count += letters.count() > 1 ? 2U : 1U;
    } else if (words[i].type != WordType::uppercase) {
      run_letters |= letters;
      if (is_in_one_alphabet(run_letters)) continue;
      ++change_count;
      run_letters = letters;
    }
  }
  return change_count;
}

}  // namespace

void AccentDetector::add_word(std::string_view word, bool is_capitalized) {
  if (words_.size() == kMaxAccentedWords) return;
  std::size_t ascii_count = 0;
  for (std::size_t offset = 0; offset < word.size();) {
    const char32_t code_point = utf8::read_code_point(word, offset);
    if (code_point < 0x80) {
      ++ascii_count;
    } else if (get_character_info(code_point).script != USCRIPT_LATIN &&
               !is_combining_diacritic(code_point)) {
      return;
    }
  }
  // Text in a misdeclared charset consists of accented letters only.
  if (ascii_count > 0) words_.add(word, is_capitalized ? WordType::uppercase : WordType::plain);
}

WordList AccentDetector::get_plain_words() const {
  WordList plain_words;
  LetterSet letters;
  for (std::size_t i = 0; i < words_.size(); ++i)
    letters |= collect_accented_letters(words_[i].text);
  if (letters.count() < 2 && !letters[kOtherLetterIndex]) return plain_words;
  const std::size_t change_count = count_alphabet_changes(words_);
  if (change_count < kMinAlphabetChanges ||
      change_count * kMaxWordsPerAlphabetChange < words_.size())
    return plain_words;
  for (std::size_t i = 0; i < words_.size(); ++i) {
    const std::string_view word = words_[i].text;
    std::string plain_word;
    for (std::size_t offset = 0; offset < word.size();) {
      const char32_t letter = utf8::read_code_point(word, offset);
      if (!is_combining_diacritic(letter))
        utf8::append_code_point(plain_word, remove_diacritics(letter));
    }
    if (ascii::is_all_ascii(plain_word)) plain_words.add(plain_word, WordType::added_marks);
  }
  return plain_words;
}

}  // namespace chaff::tokenizer
