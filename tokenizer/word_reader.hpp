#pragma once

#include <bit>
#include <cstddef>
#include <string_view>

#include "mail/message/work_budget.hpp"
#include "tokenizer/ascii_window.hpp"
#include "tokenizer/separated_letters.hpp"
#include "tokenizer/words.hpp"

namespace chaff::tokenizer {

/// Whether to resolve separated letters and digits that are used for letters.
enum class Disguises : std::uint8_t { resolve, ignore };

/// Yields the same words as `append_segment_words`, but faster: that function is called only for
/// the segments of text that contain non-ASCII characters or a disguised word.
class WordReader {
 public:
  /// `text` must outlive the reader. Once `budget` is exhausted, non-ASCII text is split only at
  /// spaces.
  WordReader(std::string_view text, mail::WorkBudget& budget,
             Disguises disguises = Disguises::resolve)
      : text_(text), budget_(budget), disguises_(disguises), parser_(text) {}

  /// Returns false at the end of the text. `word` is valid until this thread's next call on any
  /// reader.
  [[gnu::always_inline]] bool read_word(Word& word) {
    for (;;) {
      if (unread_mask_ != 0) {
        if (consume_ascii_word(word)) return true;
      } else if (next_word_index_ < segment_word_count_) {
        word = (*segment_words_)[next_word_index_++];
        return true;
      } else if (!advance()) {
        return false;
      }
    }
  }

  /// Returns the end offset of the last word read or, for a non-ASCII word, of its segment.
  [[nodiscard]] std::size_t get_position() const { return position_; }

  /// Whether the words read so far had digits that were folded to ASCII.
  [[nodiscard]] bool has_non_ascii_digits() const { return has_non_ascii_digits_; }

 private:
  [[gnu::always_inline]] bool consume_ascii_word(Word& word) {
    // The carry propagates through the lowest run of set bits, and stops at the bit above it.
    const std::uint64_t carry_sum = unread_mask_ + (unread_mask_ & (0 - unread_mask_));
    const std::uint64_t run_mask = unread_mask_ & ~carry_sum;
    const auto start = static_cast<std::size_t>(std::countr_zero(unread_mask_));
    const auto end = static_cast<std::size_t>(std::countr_zero(carry_sum));
    unread_mask_ &= carry_sum;
    position_ = window_start_ + end;
    const std::uint64_t uppercase_bits = run_mask & window_.uppercase_mask;
    const bool is_uppercase =
        static_cast<bool>(static_cast<int>((run_mask & window_.lowercase_mask) == 0) &
                          static_cast<int>((uppercase_bits & (uppercase_bits - 1)) != 0));
    word = {{static_cast<WordType>(is_uppercase), true, (run_mask & window_.digit_mask) != 0,
             (run_mask & window_.mark_mask) != 0},
            {&window_.folded[start], end - start}};
    return (run_mask & (window_.lowercase_mask | window_.uppercase_mask | window_.digit_mask)) !=
               0 &&
           end - start <= kMaxWordBytes;
  }

  bool advance();
  void stop_at_disguised_word();
  void read_segment();

  std::string_view text_;
  mail::WorkBudget& budget_;
  Disguises disguises_;
  SeparatedLetterParser parser_;
  bool has_non_ascii_digits_ = false;
  std::size_t position_ = 0;
  std::size_t window_start_ = 0;
  std::size_t next_start_ = 0;  // Offset of the next window or segment.
  bool is_segment_next_ = false;
  AsciiWindow window_;
  std::uint64_t unread_mask_ = 0;  // The window's unread, complete ASCII words.
  const WordList* segment_words_ = nullptr;
  std::size_t segment_word_count_ = 0;
  std::size_t next_word_index_ = 0;
};

}  // namespace chaff::tokenizer
