#pragma once

#include <bitset>
#include <cstddef>
#include <string_view>

#include "tokenizer/words.hpp"

namespace chaff::tokenizer {

/// Detects accents that were added to disguise words. The accented letters of ordinary text belong
/// to one language's alphabet (CLDR's exemplar characters) for many words at a time; random accents
/// do not. Accents that all belong to one alphabet are therefore not detected.
class AccentDetector {
 public:
  /// A set of non-ASCII Latin letters.
  using LetterSet = std::bitset<1024>;

  /// Records the folded, non-ASCII `word` if it is in the Latin script. A capitalized word may be
  /// a foreign name, so it need not match the alphabet of the surrounding words.
  void add_word(std::string_view word, bool is_capitalized);

  /// Returns the recorded words without their accents if those are a disguise, or else no words.
  [[nodiscard]] WordList get_plain_words() const;

 private:
  WordList words_;  // The type `uppercase` marks a capitalized word.
};

}  // namespace chaff::tokenizer
