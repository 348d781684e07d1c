#pragma once

#include <string_view>

#include "tokenizer/words.hpp"

namespace chaff::tokenizer {

/// Whether the folded `word` appears to use digits for letters, like "p4ssw0rd", and not to be a
/// code, like "mp3", "b2b" or a hexadecimal number.
bool has_substituted_digits(std::string_view word);

/// Appends the pronounceable readings of a `word` that satisfies `has_substituted_digits`. There
/// are at most four, since "1" represents either "i" or "l".
void append_digit_readings(std::string_view word, WordList& words);

}  // namespace chaff::tokenizer
