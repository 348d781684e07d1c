#pragma once

#include <ranges>
#include <string>
#include <string_view>

namespace chaff {

/// Concatenates `strings`, with `separator` between each two.
inline std::string join_strings(const std::ranges::input_range auto& strings,
                                std::string_view separator) {
  return strings | std::views::join_with(separator) | std::ranges::to<std::string>();
}

}  // namespace chaff
