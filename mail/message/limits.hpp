#pragma once

// Limits on how much of one message is parsed. A message that exceeds a limit is classified on the
// parsed portion, and its result names the limit. docs/limits.md lists them for users.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace chaff::mail {

inline constexpr std::size_t kMaxMessageBytes = std::size_t{64} << 20;
/// Buffer size for reading a message: one extra byte, so that the parser can detect truncation.
inline constexpr std::size_t kMaxBufferedMessageBytes = kMaxMessageBytes + 1;
/// Total for all text parts and encoded nested messages, before decoding.
inline constexpr std::size_t kMaxTextBytes = std::size_t{8} << 20;
/// Bytes parsed from each part even after `kMaxTextBytes` is reached, so that a huge part cannot
/// displace the displayed one.
inline constexpr std::size_t kGuaranteedPartBytes = std::size_t{8} << 10;
inline constexpr std::size_t kMaxFieldBytes = std::size_t{64} << 10;
inline constexpr std::size_t kMaxFields = 5000;
inline constexpr std::size_t kMaxParts = 2000;
inline constexpr std::size_t kMaxPartDepth = 50;
inline constexpr std::size_t kMaxHtmlDepth = 512;

enum class Limit : std::uint8_t {
  size,
  text,
  header,
  parts,
  depth,
  html_depth,
  work,
  document,
  poppler
};

/// The set of limits that a message exceeded.
class ExceededLimits {
 public:
  void add(Limit limit) { bits_ |= get_mask(limit); }
  void add_all(ExceededLimits other) { bits_ |= other.bits_; }
  [[nodiscard]] bool contains(Limit limit) const { return (bits_ & get_mask(limit)) != 0; }
  [[nodiscard]] bool has_any() const { return bits_ != 0; }

  [[nodiscard]] std::vector<std::string_view> get_names() const {
    std::vector<std::string_view> exceeded_names;
    unsigned limit_index = 0;
    for (const char* name : {"size", "text", "header", "parts", "depth", "html-depth", "work",
                             "document", "poppler"}) {
      if (contains(static_cast<Limit>(limit_index++))) exceeded_names.emplace_back(name);
    }
    return exceeded_names;
  }

 private:
  static unsigned get_mask(Limit limit) { return 1U << std::to_underlying(limit); }

  unsigned bits_ = 0;
};

}  // namespace chaff::mail
