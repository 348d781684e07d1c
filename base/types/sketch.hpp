#pragma once

#include <array>
#include <cstdint>

#include "base/types/label.hpp"

namespace chaff {

/// A MinHash sample of a message's features, used to estimate its similarity to another message. It
/// is part of the store's format.
struct Sketch {
  static constexpr std::uint16_t kEmptyBin = 0xFFFF;
  /// One-permutation MinHash: the low bits of an id select a bin, which stores the minimum of the
  /// high bits.
  using Bins = std::array<std::uint16_t, 64>;

  Bins body{};
  Bins metadata{};
  /// Hashes of all features of each group.
  std::uint64_t body_digest = 0;
  std::uint64_t metadata_digest = 0;
  /// The first metadata feature, which for mail is the From address.
  std::uint32_t sender_id = 0;

  bool operator==(const Sketch&) const = default;
};

/// The part of a verified training record that is needed to recognize its message and
/// near-duplicates of it.
struct VerifiedRecord {
  std::uint32_t row_id = 0;  // The record's row in the training set; never 0.
  Label label = Label::ham;
  bool applies_to_near_duplicates = true;
  std::int64_t timestamp = 0;
  Sketch sketch;

  bool operator==(const VerifiedRecord&) const = default;
};

}  // namespace chaff
