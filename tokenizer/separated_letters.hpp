#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "tokenizer/words.hpp"

namespace chaff::tokenizer {

/// Finds the words of one text whose letters are separated by spaces or punctuation, as in
/// "f r e e" and "f.r.e.e". Initials, abbreviations and lists of letters do not match. The total
/// time is linear in the text, if offsets are passed in increasing order.
class SeparatedLetterParser {
 public:
  /// `text` must outlive the parser.
  explicit SeparatedLetterParser(std::string_view text) : text_(text) {}

  /// Returns the end offset of the separated word at `offset`, or 0 if there is none.
  std::size_t parse_word(std::size_t offset);

  /// Appends the word that `parse_word` last found to `words`.
  void append_word(WordList& words);

 private:
  std::string_view text_;
  std::string letters_;
  std::size_t letter_count_ = 0;
  bool may_start_with_article_ = false;
  std::size_t word_end_ = 0;
  std::size_t rejected_end_ = 0;  // No word starts before this offset.
  std::size_t passage_end_ = 0;   // Shorter words match before this offset.
};

}  // namespace chaff::tokenizer
