#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace chaff {

/// XXH3. Stores depend on these values, so a test pins them.
[[gnu::noinline]] inline std::uint64_t compute_stable_hash(std::string_view bytes,
                                                           std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

/// `compute_stable_hash` for a fixed-size array, which compiles to a few instructions.
template <typename Element, std::size_t kSize>
[[gnu::flatten]] inline std::uint64_t compute_array_hash(const std::array<Element, kSize>& bytes) {
  return XXH3_64bits(bytes.data(), sizeof bytes);
}

}  // namespace chaff
