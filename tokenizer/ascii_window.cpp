#include "tokenizer/ascii_window.hpp"

namespace chaff::tokenizer {

void AsciiWindow::load(std::string_view text) {
  using Vector = ByteBlock::Vector;
  const ByteBlock block(text);
  block.copy_lowercase(folded.data());
  lowercase_mask = block.compute_mask([](Vector c) { return ByteBlock::is_in_range(c, 'a', 'z'); });
  uppercase_mask = block.compute_mask([](Vector c) { return ByteBlock::is_in_range(c, 'A', 'Z'); });
  digit_mask = block.compute_mask([](Vector c) { return ByteBlock::is_in_range(c, '0', '9'); });
  mark_mask = block.compute_mask([](Vector c) { return (c == '.') | (c == '\''); });
  non_ascii_mask = block.compute_mask([](Vector c) { return c < 0; });
  const std::uint64_t underscore_mask = block.compute_mask([](Vector c) { return c == '_'; });
  const std::uint64_t joiner_mask =
      mark_mask | block.compute_mask([](Vector c) { return (c == ',') | (c == ';'); });

  const auto find_between = [](std::uint64_t neighbor_mask) {
    return (neighbor_mask << 1) & (neighbor_mask >> 1);
  };
  word_mask = lowercase_mask | uppercase_mask | digit_mask | underscore_mask | non_ascii_mask |
              (mark_mask & find_between(lowercase_mask | uppercase_mask)) |
              (joiner_mask & (find_between(digit_mask) | non_ascii_mask >> 1));
}

std::size_t get_segment_size(std::string_view text) {
  return find_byte(text, 0, [](ByteBlock::Vector c) {
    return ~((c < 0) | ByteBlock::is_in_range(c | 0x20, 'a', 'z') |
             ByteBlock::is_in_range(c, '0', '9') | (c == '_') | (c == '.') | (c == '\'') |
             (c == ',') | (c == ';'));
  });
}

}  // namespace chaff::tokenizer
