#include "mail/message/css_values.hpp"

#include <array>
#include <cmath>
#include <cstdlib>

#include "base/common/ascii.hpp"

namespace chaff::mail {
namespace {

using ascii::iequals;
using ascii::istarts_with;

constexpr float kMinVisibleOpacity = 0.05F;

struct NamedColour {
  std::string_view name;
  Colour value;
};

// The 16 basic HTML colours, and the near-white colours that are invisible on white.
constexpr auto kNamedColours = std::to_array<NamedColour>(
    {{"white", 0xFFFFFF}, {"black", 0x000000},      {"red", 0xFF0000},
     {"blue", 0x0000FF},  {"green", 0x008000},      {"yellow", 0xFFFF00},
     {"gray", 0x808080},  {"grey", 0x808080},       {"silver", 0xC0C0C0},
     {"navy", 0x000080},  {"maroon", 0x800000},     {"purple", 0x800080},
     {"teal", 0x008080},  {"olive", 0x808000},      {"lime", 0x00FF00},
     {"aqua", 0x00FFFF},  {"fuchsia", 0xFF00FF},    {"snow", 0xFFFAFA},
     {"ivory", 0xFFFFF0}, {"ghostwhite", 0xF8F8FF}, {"transparent", kTransparent}});

Colour parse_hex_colour(std::string_view digits) {
  const bool is_short = digits.size() == 3 || digits.size() == 4;
  if (!is_short && digits.size() != 6 && digits.size() != 8) return kUnknownColour;
  std::uint32_t value = 0;
  for (const char c : digits) {
    if (ascii::parse_hex_digit(c) < 0) return kUnknownColour;
    const auto digit = static_cast<std::uint32_t>(ascii::parse_hex_digit(c));
    value = is_short ? (value << 8) | (digit * 17) : (value << 4) | digit;
  }
  if (digits.size() % 4 != 0) return static_cast<Colour>(value);
  return (value & 0xFF) < 13 ? kTransparent : static_cast<Colour>(value >> 8);
}

Colour parse_rgb(std::string_view arguments) {
  const auto skip_separators = [&arguments] {
    arguments.remove_prefix(std::min(arguments.find_first_not_of(", /"), arguments.size()));
  };
  Colour colour = 0;
  for (int channel = 0; channel < 3; ++channel) {
    const auto number = consume_number(arguments);
    if (!number || !(*number >= 0)) return kUnknownColour;
    const float channel_value = arguments.starts_with('%') ? *number * 2.55F : *number;
    colour = (colour << 8) | static_cast<Colour>(std::min(channel_value, 255.F));
    arguments = ascii::strip_prefix(arguments, "%");
    skip_separators();
  }
  return is_near_zero(arguments) ? kTransparent : colour;
}

// Recognizes only near-white, near-black and transparent, the colours used to hide text.
Colour parse_hsl(std::string_view arguments) {
  std::optional<float> lightness;
  for (int i = 0; i < 3; ++i) {
    lightness = consume_number(arguments);
    arguments.remove_prefix(
        ascii::skip_while(arguments, 0, [](char c) { return !ascii::is_digit(c) && c != '.'; }));
  }
  if (is_near_zero(arguments)) return kTransparent;
  if (lightness >= 98.F) return 0xFFFFFF;
  return lightness && *lightness <= 2 ? 0 : kUnknownColour;
}

}  // namespace

std::optional<float> consume_number(std::string_view& text) {
  text = ascii::strip_prefix(ascii::trim(text), "+");
  float value = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return value;
}

std::optional<float> parse_length_pixels(std::string_view length, float font_size_pixels,
                                         float percentage_base) {
  // Supports only calc() with a single operand, which is usually obfuscation.
  const bool is_calc = istarts_with(length, "calc(");
  if (is_calc && length.find_first_of("+*/ ") != ascii::npos) return std::nullopt;
  if (is_calc) length.remove_prefix(5);
  const auto number = consume_number(length);
  if (!number) return std::nullopt;
  if (length.empty() || istarts_with(length, "px")) return number;
  if (istarts_with(length, "pt")) return *number * 4 / 3;
  if (istarts_with(length, "em")) return *number * font_size_pixels;
  if (length.starts_with('%')) return *number * percentage_base / 100;
  return *number * kDefaultFontPixels;  // An approximation for the less common units.
}

bool is_near_zero(std::string_view factor) {
  const auto number = consume_number(factor);
  return number && *number / (factor.starts_with('%') ? 100.F : 1.F) < kMinVisibleOpacity;
}

int compute_contrast(Colour a, Colour b) {
  int sum = 0;
  for (const int shift : {0, 8, 16}) sum += std::abs(((a >> shift) & 0xFF) - ((b >> shift) & 0xFF));
  return sum;
}

Colour parse_colour(std::string_view text) {
  text = ascii::trim(text);
  if (text.starts_with('#')) return parse_hex_colour(text.substr(1));
  if (istarts_with(text, "rgb")) return parse_rgb(text.substr(text.find('(') + 1));
  if (istarts_with(text, "hsl")) return parse_hsl(text.substr(text.find('(') + 1));
  for (const NamedColour& colour : kNamedColours) {
    if (iequals(colour.name, text)) return colour.value;
  }
  return parse_hex_colour(text);  // HTML attributes may omit the "#".
}

std::string normalize_css(std::string_view css) {
  std::string result;
  for (std::size_t offset = 0; (offset = css.find_first_of("/\\")) != ascii::npos;) {
    result += css.substr(0, offset);
    css.remove_prefix(offset);
    const auto escaped_char =
        css[0] == '\\'
            ? ascii::parse_hex_byte(css.substr(std::min(css.find_first_not_of("\\0"), css.size())))
            : std::nullopt;
    if (css.starts_with("/*")) {
      css.remove_prefix(std::min(css.find("*/", 2), css.size() - 2) + 2);
    } else if (escaped_char && ascii::is_letter(*escaped_char)) {
      result += *escaped_char;
      css = ascii::strip_prefix(css.substr(css.find_first_not_of("\\0") + 2), " ");
    } else {
      const std::size_t run_length =
          ascii::skip_while(css, 1, [](char c) { return c == '\\' || c == '0'; });
      if (css[0] == '/' || !ascii::is_letter(ascii::get_byte_or_nul(css, 1)))
        result += css.substr(0, run_length);
      css.remove_prefix(run_length);
    }
  }
  return result.append(css);
}

}  // namespace chaff::mail
