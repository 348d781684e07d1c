#include "mail/message/charset.hpp"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>
#include <cstdint>
#include <new>

#include "base/common/ascii.hpp"

namespace chaff::mail {
namespace {

struct CharsetAlias {
  std::string_view labels;  // Lower case, without punctuation, delimited by spaces.
  const char* converter;
};

constexpr const char* kUtf8 = "UTF-8";
constexpr const char* kUtf16 = "UTF-16LE";

// Labels that the WHATWG Encoding Standard maps differently from ICU, and the common labels, which
// then need no ICU initialization.
constexpr auto kCharsetAliases = std::to_array<CharsetAlias>({
    {" utf8 unicode11utf8 unicode20utf8 xunicode20utf8 ", kUtf8},
    {" usascii iso88591 windows1252 ascii ansix341968 latin1 l1 iso885911987 isoir100 cp819 ibm819"
     " csisolatin1 cp1252 xcp1252 xuserdefined ",
     "windows-1252"},
    {" iso88599 iso885991989 latin5 l5 isoir148 csisolatin5 xcp1254 ", "windows-1254"},
    {" iso885916 latin10 ", "iso-8859-2"},  // Not in ICU. Same codes for Romanian letters.
    {" iso885911 tis620 dos874 ", "windows-874"},
    {" gb2312 gbk xgbk gb231280 csgb2312 chinese isoir58 csiso58gb231280 cp936 euccn xeuccn ",
     "gb18030"},
    {" euckr ksc56011987 ksc56011989 ksc5601 korean isoir149 cseuckr csksc56011987 cp949 ",
     "windows-949"},
    {" cnbig5 xxbig5 ", "big5"},
    {" iso2022jp csiso2022jp cp50220 cp50221 ", "ISO_2022,locale=ja,version=3"},
    {" koi koi8 ", "koi8-r"},
    {" koi8ru ", "koi8-u"},
    {" xcp1250 ", "windows-1250"},
    {" xcp1251 ", "windows-1251"},
    {" xcp1253 ", "windows-1253"},
    {" xcp1255 ", "windows-1255"},
    {" xcp1256 ", "windows-1256"},
    {" xcp1257 ", "windows-1257"},
    {" xcp1258 ", "windows-1258"},
    {" csiso88596e csiso88596i iso88596e iso88596i ", "iso-8859-6"},
    {" suneugreek ", "iso-8859-7"},
    {" xmacroman mac ", "macintosh"},
    {" xmacukrainian ", "x-mac-cyrillic"},
    {" unicodefffe ", "UTF-16BE"},
    {" logical visual csiso88598i csiso88598e iso88598e ", "iso-8859-8"},
    {" utf16 unicode unicodefeff ucs2 csunicode iso10646ucs2 ", kUtf16},
});

// ICU also supports EBCDIC and other encodings that no mail client does. A sender could declare one
// so that the filter decodes garbage while the client displays the text as ASCII.
bool is_supported_by_mail_clients(const char* converter) {
  const std::string_view name = converter;
  if (name.starts_with("UTF-")) return true;
  return icu::UnicodeString("Mail", 4, converter) == icu::UnicodeString(u"Mail");
}

// Returns null if `label` is empty or unsupported.
const char* find_converter(std::string_view label) {
  std::string key;
  for (const char c : label.substr(0, UCNV_MAX_CONVERTER_NAME_LENGTH)) {
    if (ascii::is_alnum(c)) key += ascii::to_lower_char(c);
  }
  if (key.empty()) return nullptr;
  const std::string delimited_key = ' ' + key + ' ';
  for (const CharsetAlias& alias : kCharsetAliases) {
    if (alias.labels.contains(delimited_key)) return alias.converter;
  }
  UErrorCode status = U_ZERO_ERROR;
  const char* converter = ucnv_getAlias(key.c_str(), 0, &status);
  return converter != nullptr && is_supported_by_mail_clients(converter) ? converter : nullptr;
}

}  // namespace

bool is_known_charset(std::string_view label) { return find_converter(label) != nullptr; }

std::string to_utf8(std::string bytes, std::string_view label) {
  const char* converter = find_converter(label);
  if (converter == nullptr || converter == kUtf8) return bytes;
  if (converter == kUtf16 && bytes.starts_with("\xFE\xFF")) converter = "UTF-16";
  const bool is_ascii_superset = std::string_view(converter).starts_with("windows-");
  if (is_ascii_superset && ascii::is_all_ascii(bytes)) return bytes;
  // Each input byte yields at most three UTF-8 bytes. Unconvertible bytes are replaced.
  std::string text(std::min<std::size_t>(bytes.size() * 3 + 1, INT32_MAX), '\0');
  UErrorCode status = U_ZERO_ERROR;
  const int32_t size =
      ucnv_convert(kUtf8, converter, text.data(), static_cast<int32_t>(text.size()), bytes.data(),
                   static_cast<int32_t>(bytes.size()), &status);
  if (status == U_MEMORY_ALLOCATION_ERROR) throw std::bad_alloc();
  text.resize(std::min(static_cast<std::size_t>(size), text.size()));
  return text;
}

}  // namespace chaff::mail
