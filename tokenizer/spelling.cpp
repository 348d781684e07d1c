#include "tokenizer/spelling.hpp"

#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <array>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "tokenizer/characters.hpp"

namespace chaff::tokenizer {
namespace {

UScriptCode get_script(char32_t code_point) {
  UErrorCode status = U_ZERO_ERROR;
  return uscript_getScript(static_cast<UChar32>(code_point), &status);
}

char32_t fold_letter_variant(char32_t code_point) {
  switch (code_point) {
    case U'ı': return U'i';
    case 0x0649:                 // Alef maksura.
    case 0x06CC: return 0x064A;  // Farsi yeh, to yeh.
    case 0x06A9: return 0x0643;  // Keheh, to kaf.
    case 0x0622:
    case 0x0623:
    case 0x0625:
    case 0x0671: return 0x0627;  // Alef with madda, hamza or wasla, to alef.
    case 0x06C0: return 0x0647;  // Heh with yeh above, to heh.
    case U'ѐ': return U'е';
    case U'ѝ': return U'и';
    default: break;
  }
  if (const int digit = u_charDigitValue(static_cast<UChar32>(code_point)); digit >= 0)
    return U'0' + static_cast<char32_t>(digit);
  return get_script(code_point) == USCRIPT_GREEK ? get_base_letter(code_point) : code_point;
}

bool is_optional_mark(char32_t mark, char32_t base) {
  if (u_charType(static_cast<UChar32>(mark)) != U_NON_SPACING_MARK) return false;
  const UScriptCode script = get_script(base);
  return script == USCRIPT_ARABIC || script == USCRIPT_HEBREW || script == USCRIPT_CYRILLIC ||
         script == USCRIPT_GREEK || (base == U'i' && mark == U'\u0307');
}

}  // namespace

std::string fold_word(std::string_view word) {
  std::string folded = fold_text(word);
  if (ascii::is_all_ascii(folded)) return folded;
  std::string result;
  char32_t base = 0;
  for (std::size_t offset = 0; offset < folded.size();) {
    const char32_t code_point = utf8::read_code_point(folded, offset);
    if (is_optional_mark(code_point, base)) continue;
    base = fold_letter_variant(code_point);
    utf8::append_code_point(result, base);
  }
  return result;
}

std::string_view remove_korean_particle(std::string_view word) {
  constexpr std::size_t kSyllableBytes = 3;
  struct Particle {
    std::string_view text;
    // 2 if the particle is also the last syllable of many two-syllable nouns.
    std::size_t min_stem_syllables = 1;
  };
  // ICU has no data on Korean morphology. Longer particles precede their suffixes.
  static constexpr auto kParticles = std::to_array<Particle>(
      {{"으로부터"}, {"에서부터"}, {"에게서"}, {"에서는"}, {"에서도"}, {"에서의"},  {"에서만"},
       {"에게는"},   {"에게도"},   {"으로는"}, {"으로도"}, {"으로서"}, {"으로써"},  {"로부터"},
       {"까지는"},   {"부터는"},   {"입니다"}, {"에서"},   {"에게"},   {"께서"},    {"한테"},
       {"으로"},     {"부터"},     {"까지"},   {"보다"},   {"처럼"},   {"마다"},    {"조차"},
       {"밖에"},     {"이나"},     {"이랑"},   {"에는"},   {"에도"},   {"로는", 2}, {"과는", 2},
       {"와는"},     {"과의"},     {"와의"},   {"만을"},   {"을"},     {"를"},      {"은"},
       {"는"},       {"에"},       {"이", 2},  {"가", 2},  {"의", 2},  {"와", 2},   {"과", 2},
       {"도", 2},    {"로", 2},    {"만", 2},  {"나", 2},  {"랑", 2},  {"께", 2}});
  for (const auto& [text, min_stem_syllables] : kParticles) {
    if (word.size() >= text.size() + min_stem_syllables * kSyllableBytes &&
        word.back() == text.back() && word.ends_with(text))
      return word.substr(0, word.size() - text.size());
  }
  return {};
}

}  // namespace chaff::tokenizer
