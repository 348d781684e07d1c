#pragma once

// Parsers for CSS property values: numbers, lengths and colours.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace chaff::mail {

inline constexpr float kDefaultFontPixels = 16;

/// 0xRRGGBB, or one of the two values below.
using Colour = std::int32_t;
inline constexpr Colour kUnknownColour = -1;
inline constexpr Colour kTransparent = -2;

Colour parse_colour(std::string_view text);

/// Returns the sum of the absolute differences of the red, green and blue channels.
int compute_contrast(Colour a, Colour b);

/// Consumes a leading number from `text`, leaving its unit.
std::optional<float> consume_number(std::string_view& text);

/// Converts `length` to pixels. Percentages are relative to `percentage_base`.
std::optional<float> parse_length_pixels(std::string_view length, float font_size_pixels,
                                         float percentage_base);

/// Whether `factor`, an opacity or a scale, is too small for text to be visible.
bool is_near_zero(std::string_view factor);

/// Returns `css` without comments, and with letter escapes such as "\64 " decoded.
std::string normalize_css(std::string_view css);

}  // namespace chaff::mail
