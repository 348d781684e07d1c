#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/common/byte_block.hpp"
#include "tokenizer/text_hash.hpp"

namespace chaff::tokenizer {

/// The ASCII subset of Unicode's word boundary rules (UAX 29), evaluated for 64 bytes in parallel.
/// Bit N of a mask corresponds to byte N.
struct AsciiWindow {
  static constexpr std::size_t kBytes = ByteBlock::kBytes;

  /// Computes the masks for the first `kBytes` bytes of `text`.
  void load(std::string_view text);

  /// Each run of set bits is a word, unless it contains a non-ASCII byte, which requires the full
  /// Unicode rules.
  std::uint64_t word_mask = 0;
  std::uint64_t lowercase_mask = 0;
  std::uint64_t uppercase_mask = 0;
  std::uint64_t digit_mask = 0;
  std::uint64_t mark_mask = 0;  // Dots and apostrophes.
  std::uint64_t non_ascii_mask = 0;
  std::array<char, kBytes + kPaddedBytes> folded{};
};

/// Returns the length of the segment at the start of `text`: the bytes that can be part of a word
/// or can affect a word boundary.
std::size_t get_segment_size(std::string_view text);

}  // namespace chaff::tokenizer
