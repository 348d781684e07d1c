#pragma once

#include <cstdint>
#include <string_view>

namespace chaff {

/// The class of a message. The values are part of the store's format.
enum class Label : std::uint8_t { ham = 0, spam = 1 };

constexpr std::string_view to_string(Label label) { return label == Label::spam ? "spam" : "ham"; }

/// How reliable a label is, given its origin.
enum class LabelConfidence : std::uint8_t {
  /// Assumed in bulk training, where some mail is always mislabeled.
  unverified,
  /// Set by a user for this specific message.
  verified,
};

/// One value for each class.
template <typename T>
struct PerClass {
  T spam{};
  T ham{};

  constexpr T& operator[](Label label) { return label == Label::spam ? spam : ham; }
  constexpr const T& operator[](Label label) const { return label == Label::spam ? spam : ham; }
  bool operator==(const PerClass&) const = default;
};

}  // namespace chaff
