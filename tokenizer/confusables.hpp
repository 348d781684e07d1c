#pragma once

#include <unicode/unistr.h>

namespace chaff::tokenizer {

/// Converts a mixed-script `word`, such as "password" with a Cyrillic "a", to the script in which
/// it appears to be written. Returns whether `word` was changed. A single-script word is changed
/// only if it has a rare Latin letter that resembles an ASCII one.
bool replace_confusables(icu::UnicodeString& word);

/// Removes the marks of other scripts from the Latin letters of `word`. Returns whether there were
/// any.
bool remove_foreign_marks(icu::UnicodeString& word);

/// Whether `character` is a phonetic or other Latin letter outside the European alphabets, such as
/// "ɑ", that normalization does not decompose.
bool is_rare_latin_letter(UChar32 character);

/// Returns the lower-case Latin `letter` without its accents, stroke or hook.
char32_t remove_diacritics(char32_t letter);

}  // namespace chaff::tokenizer
