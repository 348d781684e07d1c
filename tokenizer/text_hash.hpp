#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/common/endian.hpp"
#include "base/common/hash.hpp"

namespace chaff::tokenizer {

/// Short text is zero-padded to this size before it is hashed. XXH3 branches on the input length,
/// and for words that branch is mispredicted so often that it costs more than the hashing.
inline constexpr std::size_t kPaddedBytes = 16;

/// Equivalent to `hash_text`, but requires that `kPaddedBytes` bytes from the start of `text` be
/// readable.
[[gnu::always_inline]] inline std::uint64_t hash_padded_text(std::string_view text) {
  if (text.size() > kPaddedBytes) [[unlikely]]
    return compute_stable_hash(text);
  // Reading from the right offset in this table gives a mask of `text.size()` 0xFF bytes, followed
  // by zeros.
  static constexpr std::array<std::uint64_t, 4> kMaskTable{~0ULL, ~0ULL, 0, 0};
  std::array<std::uint64_t, 2> mask{};
  std::array<std::uint64_t, 2> bytes{};
  std::memcpy(mask.data(), reinterpret_cast<const char*>(&kMaskTable) + kPaddedBytes - text.size(),
              kPaddedBytes);
  std::memcpy(bytes.data(), text.data(), kPaddedBytes);
  bytes = {bytes[0] & mask[0], bytes[1] & mask[1]};
  return compute_array_hash(bytes);
}

/// Returns an order-dependent hash of `first` and `second`.
inline std::uint64_t combine_hashes(std::uint64_t first, std::uint64_t second) {
  return compute_array_hash(std::array{to_little_endian(first), to_little_endian(second)});
}

inline std::uint64_t hash_text(std::string_view text) {
  if (text.size() > kPaddedBytes) return compute_stable_hash(text);
  // Assembles the value in registers: a wide load from bytes that were just written causes a
  // store-forwarding stall.
  const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
  const std::size_t size = text.size();
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  if (size > 8) {
    low = load_integer<std::uint64_t>(bytes);
    high = load_integer<std::uint64_t>(bytes + size - 8) >> (8 * (kPaddedBytes - size));
  } else if (size >= 4) {
    low = load_integer<std::uint32_t>(bytes) |
          std::uint64_t{load_integer<std::uint32_t>(bytes + size - 4)} << (8 * (size - 4));
  } else if (size > 0) {
    for (const std::size_t offset : {std::size_t{0}, size / 2, size - 1})
      low |= std::uint64_t{bytes[offset]} << (8 * offset);
  }
  return combine_hashes(low, high);
}

}  // namespace chaff::tokenizer
