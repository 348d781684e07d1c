#pragma once

#include <string>
#include <string_view>

// Spelling variants of one word, in languages whose variants Unicode normalization does not merge.
namespace chaff::tokenizer {

/// Applies `fold_text`, then merges the variants that writers use interchangeably: Turkish dotted
/// and dotless I, Arabic and Persian letter forms, the digits of all scripts, Greek accents (which
/// capitals omit), and optional marks on Arabic, Hebrew and Cyrillic letters.
std::string fold_word(std::string_view word);

/// Returns the Korean `word` without its final particle, or an empty string if it has none.
std::string_view remove_korean_particle(std::string_view word);

}  // namespace chaff::tokenizer
