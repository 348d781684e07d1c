#pragma once

#include <string_view>

#include "tokenizer/separated_letters.hpp"
#include "tokenizer/words.hpp"

namespace chaff::tokenizer {

/// Appends the words of UTF-8 `text` to `words`.
///
/// Chinese characters and hiragana, which are written without spaces, are split into overlapping
/// bigrams. This classifies as accurately as dictionary segmentation, and is many times faster. A
/// run of katakana is one word. A Korean word with a particle is followed by its stem. All other
/// words match those of `append_icu_words`, which is called only where the boundary rules are
/// complex.
void append_unicode_words(std::string_view text, WordList& words);

struct SegmentResult {
  /// The offset at which to continue. A separated word may extend beyond the segment.
  std::size_t end;
  bool has_non_ascii_digits;
};

/// Like `append_unicode_words`, for the part of `text` from offset `start`. If `parser` is not
/// null, also resolves separated letters and substituted digits; `text` must be a prefix of its
/// text.
SegmentResult append_segment_words(std::string_view text, std::size_t start,
                                   SeparatedLetterParser* parser, WordList& words);

}  // namespace chaff::tokenizer
