#pragma once

#include <string_view>

#include "tokenizer/words.hpp"

namespace chaff::tokenizer {

/// Appends the words of UTF-8 `text`, as segmented by ICU, to `words`. Except for Chinese and
/// Japanese, this is the definition of a word.
///
/// Ignorable characters are removed first, since they would split words. Folding (`fold_word`)
/// is applied last, since ICU's dictionary would not match folded Thai. "@" and ":" always
/// separate words, because ICU versions differ on them.
void append_icu_words(std::string_view text, WordList& words);

}  // namespace chaff::tokenizer
