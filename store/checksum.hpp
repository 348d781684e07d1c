#pragma once

// SQLite detects corruption of its own structure, but not of the stored values. Every value that
// affects a verdict therefore carries a checksum.

#include <optional>
#include <string>
#include <string_view>

#include "base/common/hash.hpp"
#include "store/serialization.hpp"

namespace chaff::store {

/// Appends a checksum of `bytes`. `seed` identifies the row, so that valid bytes in the wrong row
/// also fail verification.
inline void append_checksum(std::string& bytes, std::uint64_t seed) {
  append_integer(bytes, compute_stable_hash(bytes, seed));
}

/// Returns `bytes` without the trailing checksum, or `std::nullopt` if the checksum does not match.
inline std::optional<std::string_view> verify_checksum(std::string_view bytes, std::uint64_t seed) {
  if (bytes.size() < sizeof(std::uint64_t)) return std::nullopt;
  const std::string_view payload = bytes.substr(0, bytes.size() - sizeof(std::uint64_t));
  if (load_integer<std::uint64_t>(payload.data() + payload.size()) !=
      compute_stable_hash(payload, seed))
    return std::nullopt;
  return payload;
}

}  // namespace chaff::store
