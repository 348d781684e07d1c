#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/common/endian.hpp"

namespace chaff {

/// 64 bytes of text, tested in parallel (SIMD). A per-byte loop would mispredict a branch wherever
/// the character class changes. Uses the vector extensions of GCC and Clang, which are portable to
/// any processor.
class ByteBlock {
 public:
  static constexpr std::size_t kBytes = 64;
  /// A comparison sets all bits of each byte for which it is true. Non-ASCII bytes are negative.
  using Vector = signed char __attribute__((vector_size(16)));

  /// Loads the first `kBytes` bytes of `text`, zero-padded if it is shorter.
  explicit ByteBlock(std::string_view text) {
    if (text.size() >= kBytes) {
      std::memcpy(vectors_.data(), text.data(), kBytes);
    } else {
      std::array<char, kBytes> padded{};
      text.copy(padded.data(), text.size());
      std::memcpy(vectors_.data(), padded.data(), kBytes);
    }
  }

  static Vector is_in_range(Vector bytes, signed char first, signed char last) {
    return (bytes >= first) & (bytes <= last);
  }

  /// Returns a mask whose bit N is set if `predicate`, which takes and returns a `Vector`, is true
  /// for byte N.
  template <typename Predicate>
  [[nodiscard, gnu::always_inline]] std::uint64_t compute_mask(Predicate predicate) const {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < vectors_.size(); ++i)
      bits |= extract_sign_bits(predicate(vectors_[i])) << (i * sizeof(Vector));
    return bits;
  }

  /// Writes all 64 bytes to `output`, with ASCII letters converted to lower case.
  void copy_lowercase(char* output) const {
    for (const Vector bytes : vectors_) {
      const Vector lowercase = bytes | (is_in_range(bytes, 'A', 'Z') & 0x20);
      std::memcpy(output, &lowercase, sizeof lowercase);
      output += sizeof lowercase;
    }
  }

 private:
  static std::uint64_t extract_sign_bits(Vector bytes) {
#ifdef __SSE2__
    return static_cast<std::uint16_t>(_mm_movemask_epi8(reinterpret_cast<__m128i>(bytes)));
#else
    // The multiplication moves the sign bits of eight bytes into the most significant byte.
    const auto collect_sign_bits = [](std::uint64_t half) {
      return (to_little_endian(half) & 0x8080808080808080) * 0x0002040810204081 >> 56;
    };
    std::array<std::uint64_t, 2> halves{};
    std::memcpy(halves.data(), &bytes, sizeof bytes);
    return collect_sign_bits(halves[0]) | collect_sign_bits(halves[1]) << 8;
#endif
  }

  std::array<Vector, kBytes / sizeof(Vector)> vectors_{};
};

/// Returns the first index at or after `offset` whose byte satisfies `predicate`, or `text.size()`.
template <typename Predicate>
[[gnu::always_inline]] inline std::size_t find_byte(std::string_view text, std::size_t offset,
                                                    Predicate predicate) {
  for (; offset < text.size(); offset += ByteBlock::kBytes) {
    if (const std::uint64_t match_mask = ByteBlock(text.substr(offset)).compute_mask(predicate);
        match_mask != 0)
      return std::min(offset + static_cast<std::size_t>(std::countr_zero(match_mask)), text.size());
  }
  return text.size();
}

/// Equivalent to `text.find`, optimized for a `needle` of a few bytes whose first byte is frequent
/// in `text`.
[[gnu::always_inline]] inline std::size_t find_short_substring(std::string_view text,
                                                               std::string_view needle,
                                                               std::size_t offset = 0) {
  const std::size_t last_index = needle.size() - 1;
  for (; offset + last_index < text.size(); offset += ByteBlock::kBytes - last_index) {
    const ByteBlock block(text.substr(offset));
    const auto find_byte_positions = [&block](char byte) {
      return block.compute_mask(
          [byte](ByteBlock::Vector c) { return c == static_cast<signed char>(byte); });
    };
    for (std::uint64_t match_mask =
             find_byte_positions(needle.front()) & find_byte_positions(needle.back()) >> last_index;
         match_mask != 0; match_mask &= match_mask - 1) {
      const std::size_t match_offset =
          offset + static_cast<std::size_t>(std::countr_zero(match_mask));
      if (text.substr(match_offset).starts_with(needle)) return match_offset;
    }
  }
  return std::string_view::npos;
}

}  // namespace chaff
