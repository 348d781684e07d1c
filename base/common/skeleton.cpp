#include "base/common/skeleton.hpp"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/uspoof.h>

#include <algorithm>

#include "base/common/ascii.hpp"
#include "base/common/icu_status.hpp"

namespace chaff {
namespace {

icu::UnicodeString remove_marks(const icu::UnicodeString& text) {
  IcuStatus status;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getNFKDInstance(status);
  status.assertSuccess();
  const icu::UnicodeString decomposed = normalizer->normalize(text, status);
  icu::UnicodeString result;
  for (int32_t offset = 0; offset < decomposed.length();
       offset = decomposed.moveIndex32(offset, 1)) {
    const UChar32 character = decomposed.char32At(offset);
    if ((U_GET_GC_MASK(character) & U_GC_MN_MASK) == 0 &&
        u_hasBinaryProperty(character, UCHAR_DEFAULT_IGNORABLE_CODE_POINT) == 0)
      result.append(character);
  }
  return result;
}

// Opening ICU's spoof checker is slow, and Chinese, Japanese and Korean text does not need it.
bool may_have_confusables(const icu::UnicodeString& text) {
  const std::u16string_view code_units(text.getBuffer(), static_cast<std::size_t>(text.length()));
  const bool has_latin = std::ranges::any_of(code_units, [](char16_t unit) {
    return unit < 0x80 && ascii::is_letter(static_cast<char>(unit));
  });
  return std::ranges::any_of(code_units, [has_latin](char16_t unit) {
    return unit >= 0x80 && (has_latin || u_hasBinaryProperty(unit, UCHAR_CASED) != 0);
  });
}

std::string fold_non_ascii(std::string_view text) {
  icu::UnicodeString unicode_text = remove_marks(icu::UnicodeString::fromUTF8(text));
  // The two cases of a letter can have different skeletons, so the displayed one goes first.
  if (may_have_confusables(unicode_text))
    unicode_text = remove_marks(compute_skeleton(compute_skeleton(unicode_text).foldCase()));
  std::string result;
  return unicode_text.toUTF8String(result);
}

}  // namespace

icu::UnicodeString compute_skeleton(const icu::UnicodeString& text) {
  IcuStatus status;
  static const icu::LocalUSpoofCheckerPointer checker(uspoof_open(status));
  icu::UnicodeString result;
  uspoof_getSkeletonUnicodeString(checker.getAlias(), 0, text, result, status);
  status.assertSuccess();
  return result;
}

std::string compute_loose_skeleton(std::string_view text) {
  std::string skeleton;
  // These are the standard's mappings within ASCII, with "i" treated like "I".
  for (const char c : ascii::to_lower(ascii::is_all_ascii(text) ? text : fold_non_ascii(text))) {
    switch (c) {
      case 'i':
      case '1': skeleton += 'l'; break;
      case '0': skeleton += 'o'; break;
      case 'm': skeleton += "rn"; break;
      default: skeleton += c;
    }
  }
  return skeleton;
}

}  // namespace chaff
