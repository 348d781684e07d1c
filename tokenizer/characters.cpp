#include "tokenizer/characters.hpp"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <ranges>

#include "base/common/ascii.hpp"
#include "base/common/icu_status.hpp"
#include "base/common/utf8.hpp"
#include "tokenizer/confusables.hpp"
#include "tokenizer/spelling.hpp"

namespace chaff::tokenizer {
namespace {

bool has_property(UChar32 code_point, UProperty property) {
  return u_hasBinaryProperty(code_point, property) != 0;
}

const icu::Normalizer2& get_normalizer() {
  IcuStatus status;
  const icu::Normalizer2* instance = icu::Normalizer2::getNFKCCasefoldInstance(status);
  status.assertSuccess();
  return *instance;
}

// `is_changed_by_folding` is whether folding changes `code_point` in isolation.
unsigned compute_traits(UChar32 code_point, bool is_changed_by_folding) {
  const std::uint32_t category = U_GET_GC_MASK(code_point);
  unsigned traits = 0;
  if ((category & (U_GC_L_MASK | U_GC_N_MASK)) != 0 ||
      ((category & U_GC_SO_MASK) != 0 && has_property(code_point, UCHAR_ALPHABETIC)))
    traits |= CharacterInfo::is_letter_or_digit;
  if ((category & U_GC_LU_MASK) != 0) traits |= CharacterInfo::is_upper;
  if ((category & U_GC_LL_MASK) != 0) traits |= CharacterInfo::is_lower;
  if (code_point < 0x80) return traits;
  if (to_plain_letter(static_cast<char32_t>(code_point)) != 0)
    traits |= CharacterInfo::is_decorative_letter;
  if (is_changed_by_folding || get_normalizer().hasBoundaryBefore(code_point) == 0)
    traits |= CharacterInfo::needs_folding;
  if ((category & U_GC_L_MASK) == 0) {
    if (has_property(code_point, UCHAR_EXTENDED_PICTOGRAPHIC))
      traits |= CharacterInfo::is_pictographic;
    if (has_property(code_point, UCHAR_REGIONAL_INDICATOR))
      traits |= CharacterInfo::is_regional_indicator;
  }
  return traits;
}

// Classifies a character to which none of Unicode's word boundary rules applies.
CharacterClass classify_non_word_character(UChar32 code_point, unsigned traits) {
  if ((traits & CharacterInfo::is_letter_or_digit) != 0 ||
      u_getIntPropertyValue(code_point, UCHAR_LINE_BREAK) == U_LB_COMPLEX_CONTEXT)
    return CharacterClass::other;
  return (traits & CharacterInfo::is_pictographic) != 0 ? CharacterClass::emoji
                                                        : CharacterClass::separator;
}

CharacterClass classify_character(UChar32 code_point, unsigned traits, UScriptCode script) {
  const bool is_strikethrough = code_point >= 0x335 && code_point <= 0x337;  // Combining overlays.
  constexpr UChar32 kTatweel = 0x640;
  constexpr UChar32 kEnclosingKeycap = 0x20E3;
  if (is_strikethrough || code_point == kTatweel || code_point == kEnclosingKeycap ||
      has_property(code_point, UCHAR_DEFAULT_IGNORABLE_CODE_POINT))
    return CharacterClass::ignorable;
  if (code_point == utf8::kReplacementCharacter) return CharacterClass::undecodable;
  if (code_point == '@' || code_point == ':') return CharacterClass::separator;
  if (code_point == '_') return CharacterClass::underscore;
  if (code_point == '.' || code_point == '\'' || code_point == U'’')
    return CharacterClass::mid_word;
  if (code_point == 0x3099 || code_point == 0x309A || code_point == 0xFF9E || code_point == 0xFF9F)
    return CharacterClass::voicing_mark;
  if (code_point >= 0xAC00 && code_point <= 0xD7A3) return CharacterClass::hangul;
  if (script == USCRIPT_HAN) return CharacterClass::han;
  if (script == USCRIPT_HIRAGANA) return CharacterClass::hiragana;
  if (is_rare_latin_letter(code_point)) return CharacterClass::other;
  const bool is_plain =
      (traits & (CharacterInfo::is_decorative_letter | CharacterInfo::is_pictographic)) == 0 &&
      (traits & CharacterInfo::is_letter_or_digit) != 0 &&
      (code_point < 0x80 || get_normalizer().hasBoundaryBefore(code_point) != 0);
  switch (u_getIntPropertyValue(code_point, UCHAR_WORD_BREAK)) {
    case U_WB_KATAKANA: return is_plain ? CharacterClass::katakana : CharacterClass::separator;
    case U_WB_ALETTER: return is_plain ? CharacterClass::letter : CharacterClass::other;
    case U_WB_NUMERIC: return is_plain ? CharacterClass::digit : CharacterClass::other;
    case U_WB_MIDNUM: return CharacterClass::mid_number;
    // UAX 29 allows a colon inside a word, for Swedish, but in Chinese text the full-width colon
    // separates words.
    case U_WB_MIDLETTER:
      return code_point == U'：' ? CharacterClass::separator : CharacterClass::other;
    case U_WB_OTHER:
    case U_WB_WSEGSPACE:
    case U_WB_CR:
    case U_WB_LF:
    case U_WB_NEWLINE:
    case U_WB_DOUBLE_QUOTE: return classify_non_word_character(code_point, traits);
    default: return CharacterClass::other;
  }
}

}  // namespace

CharacterInfo compute_character_info(char32_t code_point) {
  std::string original;
  utf8::append_code_point(original, code_point == U'’' ? U'\'' : code_point);
  const std::string folded = fold_word(original);
  const auto icu_code_point = static_cast<UChar32>(code_point);
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode script = uscript_getScript(icu_code_point, &status);
  const unsigned traits = compute_traits(icu_code_point, folded != original);
  CharacterInfo character{.character_class = classify_character(icu_code_point, traits, script),
                          .traits = static_cast<std::uint8_t>(traits),
                          .script = static_cast<std::uint8_t>(script)};
  // An emoji is not folded, since folding would turn "™" into letters.
  const std::string_view text =
      character.character_class == CharacterClass::emoji ? original : folded;
  if (text.size() <= sizeof character.folded) {
    for (const char byte : std::views::reverse(text))
      character.folded = character.folded << 8 | static_cast<unsigned char>(byte);
    character.size = static_cast<std::uint8_t>(text.size());
  } else if (character.character_class != CharacterClass::separator) {
    character.character_class = CharacterClass::other;
  }
  return character;
}

char32_t to_plain_letter(char32_t code_point) {
  constexpr std::u32string_view kSmallCapitals = U"ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡ-ʏᴢ";
  const std::size_t index = code_point < 0x80 ? ascii::npos : kSmallCapitals.find(code_point);
  if (index != ascii::npos) return U'a' + static_cast<char32_t>(index);
  for (const char32_t range_start : {U'🅐', U'🅰'}) {
    if (code_point >= range_start && code_point < range_start + 26)
      return U'A' + code_point - range_start;
  }
  const auto character = static_cast<UChar32>(code_point);
  if (u_getIntPropertyValue(character, UCHAR_NUMERIC_TYPE) != U_NT_DIGIT) return 0;
  const int decomposition_type = u_getIntPropertyValue(character, UCHAR_DECOMPOSITION_TYPE);
  return decomposition_type == U_DT_NONE || decomposition_type == U_DT_CIRCLE
             ? U'0' + static_cast<char32_t>(u_getNumericValue(character))
             : 0;
}

char32_t get_base_letter(char32_t letter) {
  IcuStatus status;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getNFDInstance(status);
  status.assertSuccess();
  icu::UnicodeString decomposition;
  return normalizer->getDecomposition(static_cast<UChar32>(letter), decomposition) != 0
             ? static_cast<char32_t>(decomposition.char32At(0))
             : letter;
}

char32_t compose_voiced_kana(char32_t kana, char32_t mark) {
  const UChar32 composed =
      get_normalizer().composePair(static_cast<UChar32>(kana), static_cast<UChar32>(mark));
  return static_cast<char32_t>(std::max(composed, 0));
}

std::string fold_text(std::string_view text) {
  if (ascii::is_all_ascii(text)) return ascii::to_lower(text);
  std::string folded;
  icu::StringByteSink<std::string> sink(&folded);
  IcuStatus status;
  get_normalizer().normalizeUTF8(0, utf8::replace_invalid_bytes(text), sink, nullptr, status);
  status.assertSuccess();
  return folded;
}

}  // namespace chaff::tokenizer
