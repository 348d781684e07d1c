#include "tokenizer/word_reader.hpp"

#include <cstdint>
#include <vector>

#include "base/common/ascii.hpp"
#include "base/common/hash.hpp"
#include "base/common/utf8.hpp"
#include "tokenizer/substituted_digits.hpp"
#include "tokenizer/unicode_words.hpp"

namespace chaff::tokenizer {
namespace {

// A word boundary also depends on the following byte, so it cannot be determined for the last two
// bytes of a window.
constexpr std::size_t kUsableWindowBytes = AsciiWindow::kBytes - 2;
static_assert(kMaxWordBytes < kUsableWindowBytes);

// Text without spaces is read in segments of at most this size, so that the caller can stop early.
constexpr std::size_t kMaxSegmentBytes = 2048;
// ICU's worst-case cost per byte, in budget units.
constexpr std::size_t kSegmentByteCost = 80;

}  // namespace

// Truncates the window before its first disguised word, which is then read as a segment.
[[gnu::always_inline]] inline void WordReader::stop_at_disguised_word() {
  const std::uint64_t letter_mask = window_.lowercase_mask | window_.uppercase_mask;
  const std::uint64_t isolated_mask =
      letter_mask & ~(letter_mask << 1) & ~((letter_mask | window_.digit_mask) >> 1);
  // The next letter may also be non-ASCII, or beyond the window.
  const std::uint64_t next_mask =
      isolated_mask | window_.non_ascii_mask | std::uint64_t{1} << (AsciiWindow::kBytes - 1);
  const std::uint64_t start_mask = unread_mask_ & ~(unread_mask_ << 1);
  const std::uint64_t separated_mask =
      start_mask & isolated_mask & (next_mask >> 2 | next_mask >> 3 | next_mask >> 4);
  // The first of one or two digits next to a letter.
  const std::uint64_t mixed_mask =
      unread_mask_ & window_.digit_mask & (letter_mask << 1 | letter_mask >> 1) &
      ~(window_.digit_mask << 1) & ~(window_.digit_mask >> 1 & window_.digit_mask >> 2);
  for (std::uint64_t candidate_mask = separated_mask | mixed_mask; candidate_mask != 0;) {
    const std::uint64_t up_to_candidate_mask = candidate_mask ^ (candidate_mask - 1);
    const auto start =
        static_cast<std::size_t>(std::bit_width(start_mask & up_to_candidate_mask) - 1);
    const auto size = static_cast<std::size_t>(std::countr_one(unread_mask_ >> start));
    const bool is_disguised = (separated_mask >> start & 1) != 0
                                  ? parser_.parse_word(window_start_ + start) != 0
                                  : has_substituted_digits({&window_.folded[start], size});
    if (is_disguised && !budget_.is_exceeded()) {
      unread_mask_ &= (std::uint64_t{1} << start) - 1;
      next_start_ = window_start_ + start;
      is_segment_next_ = true;
      return;
    }
    candidate_mask &= ~std::uint64_t{0} << (start + size);
  }
}

bool WordReader::advance() {
  if (is_segment_next_) {
    read_segment();
    return true;
  }
  if (next_start_ >= text_.size()) {
    position_ = text_.size();
    return false;
  }
  window_start_ = next_start_;
  window_.load(text_.substr(window_start_));
  // The window is valid up to the start of the first run that is incomplete or contains a non-ASCII
  // byte.
  const auto stop_index = static_cast<std::size_t>(
      std::countr_zero(window_.non_ascii_mask | std::uint64_t{1} << kUsableWindowBytes));
  const std::uint64_t before_stop_mask = (std::uint64_t{1} << stop_index) - 1;
  const auto valid_bytes =
      static_cast<std::size_t>(std::bit_width(~window_.word_mask & before_stop_mask));
  unread_mask_ = window_.word_mask & ((std::uint64_t{1} << valid_bytes) - 1);
  next_start_ = window_start_ + valid_bytes;
  is_segment_next_ = stop_index < kUsableWindowBytes || valid_bytes == 0;
  if (disguises_ == Disguises::resolve) stop_at_disguised_word();
  return true;
}

void WordReader::read_segment() {
  thread_local WordList words;
  std::string_view segment = utf8::truncate_to_bytes(text_.substr(next_start_), kMaxSegmentBytes);
  segment = segment.substr(0, get_segment_size(segment));
  const std::size_t start = next_start_;
  position_ = next_start_ += segment.size();
  words.clear();
  if (segment.size() > kMaxWordBytes && std::ranges::all_of(segment, ascii::is_alnum)) {
    // The segment is one word, which is too long.
  } else if (budget_.try_consume(segment.size() * kSegmentByteCost)) {
    const SegmentResult result =
        append_segment_words(text_.substr(0, next_start_), start,
                             disguises_ == Disguises::resolve ? &parser_ : nullptr, words);
    position_ = next_start_ = result.end;
    has_non_ascii_digits_ |= result.has_non_ascii_digits;
  } else if (segment.size() <= kMaxWordBytes && utf8::find_invalid_byte(segment) == ascii::npos) {
    words.add(segment, WordType::plain);  // Correct for most lower-case words, and needs no budget.
  }
  segment_words_ = &words;
  segment_word_count_ = words.size();
  next_word_index_ = 0;
  // In non-Latin text the next word is probably non-ASCII too, so skip loading a window for it.
  if (ascii::get_byte_or_nul(text_, next_start_) == ' ') ++next_start_;
  is_segment_next_ = !ascii::is_ascii(ascii::get_byte_or_nul(text_, next_start_));
}

}  // namespace chaff::tokenizer
