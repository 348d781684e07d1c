#include "tokenizer/confusables.hpp"

#include <unicode/uchar.h>
#include <unicode/uscript.h>
#include <unicode/uspoof.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "base/common/skeleton.hpp"
#include "tokenizer/characters.hpp"

namespace chaff::tokenizer {
namespace {

struct Alphabet {
  UScriptCode script;
  UChar32 first_lowercase;
  UChar32 last_lowercase;
};

// The scripts to which a mixed-script word may be converted. The replaced letters may be of any
// script.
constexpr std::array<Alphabet, 3> kAlphabets{
    {{USCRIPT_LATIN, 'a', 'z'}, {USCRIPT_CYRILLIC, 0x430, 0x44F}, {USCRIPT_GREEK, 0x3B1, 0x3C9}}};

// Returns `USCRIPT_COMMON` if `character` is not a letter.
UScriptCode get_letter_script(UChar32 character) {
  UErrorCode status = U_ZERO_ERROR;
  const bool is_letter =
      (U_GET_GC_MASK(character) & (U_GC_LU_MASK | U_GC_LL_MASK | U_GC_LO_MASK)) != 0;
  return is_letter ? uscript_getScript(character, &status) : USCRIPT_COMMON;
}

// Returns "d" for a `letter` named "LATIN SMALL LETTER D WITH HOOK". ICU's Latin-ASCII
// transliterator has the same mappings, but takes many milliseconds to open.
std::optional<UChar32> find_letter_by_name(UChar32 letter) {
  std::array<char, 128> buffer{};
  UErrorCode status = U_ZERO_ERROR;
  u_charName(letter, U_UNICODE_CHAR_NAME, buffer.data(), buffer.size() - 1, &status);
  const std::string_view name(buffer.data());
  const std::size_t end = name.find(" WITH ");
  if (!name.starts_with("LATIN ") || end == std::string_view::npos || name[end - 2] != ' ')
    return std::nullopt;
  return u_tolower(name[end - 1]);
}

// Most lower-case Cyrillic letters resemble small capitals, so `loose` also matches the confusables
// of a letter's upper-case form.
enum class MatchMode : unsigned char { strict, loose };

// Confusable letters have the same skeleton (Unicode Technical Standard 39).
class ConfusableTable {
 public:
  ConfusableTable() {
    for (const Alphabet& alphabet : kAlphabets) {
      for (UChar32 lowercase = alphabet.first_lowercase; lowercase <= alphabet.last_lowercase;
           ++lowercase) {
        // This order inserts "I" before "l", which has the same skeleton, because the confusables
        // of both are upper-case letters.
        for (const UChar32 letter : {lowercase, u_toupper(lowercase)}) {
          letters_by_skeleton_.try_emplace({alphabet.script, get_skeleton(letter)}, letter);
        }
      }
    }
  }

  [[nodiscard]] std::optional<UChar32> find(UChar32 letter, UScriptCode script,
                                            MatchMode match_mode) const {
    for (const UChar32 variant :
         {letter, match_mode == MatchMode::strict ? letter : u_toupper(letter)}) {
      const auto confusable = letters_by_skeleton_.find({script, get_skeleton(variant)});
      if (confusable == letters_by_skeleton_.end()) continue;
      return confusable->second == 'I' && u_isupper(variant) == 0 ? 'l' : confusable->second;
    }
    return std::nullopt;
  }

 private:
  static icu::UnicodeString get_skeleton(UChar32 letter) {
    icu::UnicodeString skeleton = compute_skeleton(icu::UnicodeString(letter));
    // A descender is represented as a mark: the skeleton of Greek eta is "n" with a line below.
    if (skeleton.length() == 2 && skeleton[0] < 0x80 &&
        u_charType(skeleton[1]) == U_NON_SPACING_MARK &&
        get_base_letter(static_cast<char32_t>(letter)) == static_cast<char32_t>(letter))
      skeleton.truncate(1);
    return skeleton;
  }

  std::map<std::pair<UScriptCode, icu::UnicodeString>, UChar32> letters_by_skeleton_;
};

std::optional<icu::UnicodeString> convert_to_script(UScriptCode script, MatchMode match_mode,
                                                    const icu::UnicodeString& word) {
  static const ConfusableTable confusables;
  icu::UnicodeString result;
  for (int32_t offset = 0; offset < word.length(); offset = word.moveIndex32(offset, 1)) {
    const UChar32 letter = word.char32At(offset);
    const UScriptCode letter_script = get_letter_script(letter);
    std::optional<UChar32> confusable = letter;
    if (script == USCRIPT_LATIN && is_rare_latin_letter(letter)) {
      confusable = find_letter_by_name(letter);
      if (!confusable) confusable = confusables.find(letter, script, match_mode);
    } else if (letter_script != script && letter_script != USCRIPT_COMMON) {
      confusable = confusables.find(letter, script, match_mode);
    }
    if (!confusable) return std::nullopt;
    result.append(*confusable);
  }
  return result;
}

struct LetterCounts {
  std::array<int, kAlphabets.size()> by_alphabet{};
  int total = 0;
  int caseless = 0;
  int rare_latin = 0;
};

LetterCounts count_letters(const icu::UnicodeString& word) {
  LetterCounts counts;
  for (int32_t offset = 0; offset < word.length(); offset = word.moveIndex32(offset, 1)) {
    const UChar32 letter = word.char32At(offset);
    const UScriptCode script = get_letter_script(letter);
    if (script == USCRIPT_COMMON) continue;
    ++counts.total;
    if (script != USCRIPT_LATIN && u_charType(letter) == U_OTHER_LETTER) ++counts.caseless;
    if (is_rare_latin_letter(letter)) ++counts.rare_latin;
    for (std::size_t i = 0; i < kAlphabets.size(); ++i)
      counts.by_alphabet[i] += kAlphabets[i].script == script ? 1 : 0;
  }
  return counts;
}

std::optional<icu::UnicodeString> convert_mixed_word(const icu::UnicodeString& word,
                                                     const LetterCounts& counts) {
  const auto [latin_count, cyrillic_count, greek_count] = counts.by_alphabet;
  const UScriptCode other_script = cyrillic_count >= greek_count ? USCRIPT_CYRILLIC : USCRIPT_GREEK;
  const int other_count = std::max(cyrillic_count, greek_count);
  struct Conversion {
    bool is_applicable;
    UScriptCode script;
    MatchMode match_mode;
  };
  // An ambiguous word is converted to Latin, the script of most brand names. Most Latin letters
  // loosely match a Cyrillic one, so that conversion is the last, and requires a majority.
  for (const auto [is_applicable, script, match_mode] :
       {Conversion{latin_count > 0, USCRIPT_LATIN, MatchMode::strict},
        Conversion{other_count > latin_count, other_script, MatchMode::strict},
        Conversion{latin_count > 0, USCRIPT_LATIN, MatchMode::loose},
        Conversion{other_count > 0, other_script, MatchMode::strict},
        Conversion{other_count > latin_count, other_script, MatchMode::loose}}) {
    if (!is_applicable) continue;
    if (auto converted = convert_to_script(script, match_mode, word)) return converted;
  }
  return std::nullopt;
}

}  // namespace

bool replace_confusables(icu::UnicodeString& word) {
  const LetterCounts counts = count_letters(word);
  if (counts.rare_latin == 0 && std::ranges::contains(counts.by_alphabet, counts.total))
    return false;
  // Scripts without case attach their own words and prefixes to Latin names.
  if (counts.caseless > 0 && (counts.caseless > counts.by_alphabet[0] ||
                              u_charDirection(word.char32At(0)) == U_RIGHT_TO_LEFT ||
                              u_charDirection(word.char32At(0)) == U_RIGHT_TO_LEFT_ARABIC))
    return false;
  const auto converted = convert_mixed_word(word, counts);
  if (converted) word = *converted;
  return converted.has_value();
}

bool remove_foreign_marks(icu::UnicodeString& word) {
  icu::UnicodeString result;
  bool is_after_latin = false;
  for (int32_t offset = 0; offset < word.length(); offset = word.moveIndex32(offset, 1)) {
    const UChar32 character = word.char32At(offset);
    if ((U_GET_GC_MASK(character) & U_GC_M_MASK) == 0) {
      is_after_latin = get_letter_script(character) == USCRIPT_LATIN;
    } else if (is_after_latin && ublock_getCode(character) != UBLOCK_COMBINING_DIACRITICAL_MARKS) {
      continue;
    }
    result.append(character);
  }
  if (result.length() == word.length()) return false;
  word = result;
  return true;
}

bool is_rare_latin_letter(UChar32 character) {
  constexpr UChar32 kLatinExtendedB = 0x180;
  // Azerbaijani has the schwa, and German the capital sharp s.
  return character >= kLatinExtendedB && u_tolower(character) != U'ə' && character != U'ẞ' &&
         get_letter_script(character) == USCRIPT_LATIN &&
         u_getIntPropertyValue(character, UCHAR_DECOMPOSITION_TYPE) == U_DT_NONE;
}

char32_t remove_diacritics(char32_t letter) {
  const char32_t base = letter < 0x80 ? letter : get_base_letter(letter);
  if (base < 0x80) return base;
  return static_cast<char32_t>(
      find_letter_by_name(static_cast<UChar32>(base)).value_or(static_cast<UChar32>(base)));
}

}  // namespace chaff::tokenizer
