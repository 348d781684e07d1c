#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

namespace chaff::store {

/// Returns `keys` in ascending order. Their high 32 bits must be a hash: one bucket pass by those
/// bits then leaves them nearly sorted.
template <std::unsigned_integral Key>
std::vector<Key> sort_by_hash(std::span<const Key> keys) {
  const auto get_bucket = [&](Key key) {
    return std::uint64_t{key >> (std::numeric_limits<Key>::digits - 32)} * keys.size() >> 32;
  };
  std::vector<std::uint32_t> bucket_offsets(keys.size() + 1);
  for (const Key key : keys) ++bucket_offsets[get_bucket(key) + 1];
  std::partial_sum(bucket_offsets.begin(), bucket_offsets.end(), bucket_offsets.begin());
  std::vector<Key> sorted_keys(keys.size());
  for (const Key key : keys) sorted_keys[bucket_offsets[get_bucket(key)]++] = key;
  for (std::size_t bucket = 0, bucket_start = 0; bucket < keys.size();
       bucket_start = bucket_offsets[bucket++]) {
    if (bucket_offsets[bucket] - bucket_start > 1)
      std::sort(sorted_keys.data() + bucket_start, sorted_keys.data() + bucket_offsets[bucket]);
  }
  return sorted_keys;
}

}  // namespace chaff::store
