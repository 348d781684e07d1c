#include "mail/message/css.hpp"

#include <array>
#include <cmath>

#include "base/common/ascii.hpp"

namespace chaff::mail {
namespace {

using ascii::iequals;
using ascii::istarts_with;
using ascii::npos;

constexpr float kMinLegibleFontPixels = 3;
constexpr float kViewportPixels = 900;
// Content to the right of or below the viewport is reachable by scrolling up to this distance.
constexpr float kMaxScrollPixels = 5000;
constexpr int kMinVisibleContrast = 24;

using enum Property;

// Sorted by name length, so that a lookup compares only names of equal length.
constexpr auto kProperties = std::to_array<std::pair<std::string_view, Property>>(
    {{"top", top_left_offset},
     {"font", font},
     {"left", top_left_offset},
     {"clip", clip},
     {"zoom", zoom},
     {"color", colour},
     {"width", size},
     {"right", bottom_right_offset},
     {"scale", scale},
     {"height", size},
     {"margin", margin},
     {"bottom", bottom_right_offset},
     {"filter", filter},
     {"display", display},
     {"opacity", opacity},
     {"overflow", overflow},
     {"position", position},
     {"font-size", font_size},
     {"max-width", size},
     {"clip-path", clip_path},
     {"transform", transform},
     {"translate", translate},
     {"direction", direction},
     {"background", background},
     {"visibility", visibility},
     {"max-height", size},
     {"margin-top", margin},
     {"overflow-x", overflow},
     {"overflow-y", overflow},
     {"margin-left", margin},
     {"text-indent", indent},
     {"white-space", white_space},
     {"text-shadow", outline},
     {"text-stroke", outline},
     {"unicode-bidi", bidi},
     {"background-clip", background_clip},
     {"text-fill-color", fill},
     {"background-color", background},
     {"background-image", background},
     {"content-visibility", content_visibility}});

float parse_length_or_zero(std::string_view value) {
  return parse_length_pixels(value, kDefaultFontPixels, kViewportPixels).value_or(0);
}

bool is_offscreen(float offset) { return offset <= -kViewportPixels || offset >= kMaxScrollPixels; }

// The first six lengths of a list such as "0, -10px".
struct LengthList {
  explicit LengthList(std::string_view text) {
    while (count < values.size()) {
      text.remove_prefix(std::min(text.find_first_not_of(", "), text.size()));
      const std::string_view token = text.substr(0, text.find_first_of(", )"));
      if (token.empty()) return;
      values[count++] = parse_length_or_zero(token);
      text.remove_prefix(token.size());
    }
  }

  std::array<float, 6> values{};
  std::size_t count = 0;
};

// Returns the text after the parenthesis that follows `name`, as in "scale(0)" or "scaleX(0)", or
// nullopt if `value` has no such function.
std::optional<std::string_view> find_function_arguments(std::string_view value,
                                                        std::string_view name) {
  const std::size_t name_offset = ascii::ifind(value, name);
  const std::size_t parenthesis_offset = name_offset == npos ? npos : value.find('(', name_offset);
  return parenthesis_offset == npos ? std::nullopt
                                    : std::optional(value.substr(parenthesis_offset + 1));
}

bool is_scaled_to_zero(std::string_view factors) {
  const LengthList scales(factors);
  const bool is_mirrored = ascii::trim(factors).starts_with('-');
  return (!is_mirrored && is_near_zero(factors)) || (scales.count == 2 && scales.values[1] == 0);
}

bool is_translated_offscreen(std::string_view offsets) {
  // A percentage here is relative to the element's size, and typically centres or slides it.
  const std::string_view translate_arguments = offsets.substr(0, offsets.find(')'));
  const bool is_small_percentage =
      translate_arguments.contains('%') &&
      std::abs(parse_length_or_zero(translate_arguments)) < 2 * kViewportPixels;
  return !is_small_percentage && std::ranges::any_of(LengthList(offsets).values, is_offscreen);
}

bool is_hiding_transform(std::string_view value) {
  const auto scale_arguments = find_function_arguments(value, "scale");
  const auto translate_arguments = find_function_arguments(value, "translate");
  const auto matrix_arguments = find_function_arguments(value, "matrix(");
  const auto has_rotation = [&](std::string_view rotation) {
    return ascii::ifind(value, rotation) != npos;
  };
  if (matrix_arguments) {
    const auto [a, b, c, d, x, y] = LengthList(*matrix_arguments).values;
    if (a * d == b * c || is_offscreen(x) || is_offscreen(y)) return true;
  }
  return (scale_arguments && is_scaled_to_zero(*scale_arguments)) ||
         (translate_arguments && is_translated_offscreen(*translate_arguments)) ||
         has_rotation("rotateX(90deg") || has_rotation("rotateY(90deg");
}

// "rect(top, right, bottom, left)".
bool is_empty_rectangle(std::string_view value) {
  const auto edges = find_function_arguments(value, "rect");
  if (!edges || ascii::ifind(value, "auto") != npos) return false;
  const auto sides = LengthList(*edges).values;
  return sides[1] - sides[3] <= 1 || sides[2] - sides[0] <= 1;
}

bool is_empty_shape(std::string_view value) {
  const std::string_view arguments = value.substr(value.find('(') + 1);
  const LengthList lengths(arguments);
  if (istarts_with(value, "inset")) {
    const bool is_percentage = arguments.contains('%');
    return is_percentage &&
           (lengths.count == 1 ? lengths.values[0] * 2 : std::ranges::max(lengths.values)) >=
               kViewportPixels;
  }
  if (istarts_with(value, "polygon")) return arguments.find_first_of("123456789") == npos;
  return (istarts_with(value, "circle") || istarts_with(value, "ellipse")) &&
         is_near_zero(arguments);
}

}  // namespace

std::optional<Property> parse_property_name(std::string_view name) {
  if (name.starts_with('-')) name = ascii::strip_prefix(name, "-webkit-");
  const auto* candidate = std::ranges::lower_bound(kProperties, name.size(), {},
                                                   [](auto& entry) { return entry.first.size(); });
  for (; candidate != kProperties.end() && candidate->first.size() == name.size(); ++candidate) {
    if (iequals(candidate->first, name)) return candidate->second;
  }
  return std::nullopt;
}

bool ComputedStyle::is_text_hidden() const {
  const bool has_low_contrast =
      colour >= 0 && background >= 0 && compute_contrast(colour, background) < kMinVisibleContrast;
  const bool is_blank = colour == kTransparent || has_transparent_fill || has_low_contrast;
  return is_removed || is_invisible || font_size_pixels < kMinLegibleFontPixels ||
         (is_blank && !is_outlined);
}

void ElementStyle::set_property(Property property, std::string_view value) {
  switch (property) {
    case colour:
      current_.colour = iequals(value, "inherit") ? parent_.colour : parse_colour(value);
      break;
    case fill: current_.has_transparent_fill = parse_colour(value) == kTransparent; break;
    case outline:
      current_.is_outlined = !iequals(value, "none") && ascii::ifind(value, "transparent") == npos;
      break;
    case background_clip:
      current_.is_outlined = current_.is_outlined || iequals(value, "text");
      break;
    case background: set_background(value); break;
    case font_size: set_font_size(value); break;
    case font:
      // The size is the first number, after any style and weight.
      set_font_size(value.substr(std::min(value.find_first_of(".0123456789"), value.size())));
      break;
    case display: is_display_none_ = iequals(value, "none"); break;
    case visibility:
      current_.is_invisible = iequals(value, "hidden") || iequals(value, "collapse");
      break;
    case content_visibility: is_content_clipped_ = iequals(value, "hidden"); break;
    case opacity: is_transparent_ = is_near_zero(value); break;
    case filter:
      is_transparent_ =
          is_transparent_ || is_near_zero(find_function_arguments(value, "opacity").value_or(""));
      break;
    case white_space: current_.is_nowrap = iequals(value, "nowrap") || iequals(value, "pre"); break;
    case direction: current_.is_right_to_left = iequals(value, "rtl"); break;
    case bidi: current_.has_bidi_override = ascii::ifind(value, "override") != npos; break;
    default: set_box_property(property, value);
  }
}

void ElementStyle::set_font_size(std::string_view value) {
  const float keyword_pixels =
      iequals(value, "inherit") ? parent_.font_size_pixels : kDefaultFontPixels;
  current_.font_size_pixels =
      parse_length_pixels(value, parent_.font_size_pixels, parent_.font_size_pixels)
          .value_or(keyword_pixels);
}

void ElementStyle::set_background(std::string_view value) {
  if (value.empty() || iequals(value, "none") || iequals(value, "inherit")) return;
  const Colour parsed_colour =
      iequals(value, "currentcolor") ? current_.colour : parse_colour(value);
  // A background image covers any background colour set later on the same element.
  const bool has_background_image =
      current_.background == kUnknownColour && parent_.background >= 0;
  if (parsed_colour != kTransparent && !has_background_image) current_.background = parsed_colour;
}

void ElementStyle::set_box_property(Property property, std::string_view value) {
  switch (property) {
    case overflow: clips_overflow_ = !iequals(value, "visible"); break;
    case size:
      has_zero_size_ =
          has_zero_size_ || parse_length_pixels(value, kDefaultFontPixels, kViewportPixels)
                                    .value_or(kViewportPixels) <= 1;
      break;
    case position: is_positioned_ = !iequals(value, "static"); break;
    case top_left_offset:
      has_offscreen_offset_ = has_offscreen_offset_ || is_offscreen(parse_length_or_zero(value));
      break;
    case bottom_right_offset:
      has_offscreen_offset_ =
          has_offscreen_offset_ || parse_length_or_zero(value) >= kMaxScrollPixels;
      break;
    case margin:
      if (!value.contains('-')) break;
      // Only the top and left margins can move the element offscreen.
      if (const LengthList sides(value); sides.count > 0)
        has_offscreen_margin_ =
            has_offscreen_margin_ ||
            std::min(sides.values[0], sides.values[sides.count == 4  ? 3
                                                   : sides.count > 1 ? 1
                                                                     : 0]) <= -kViewportPixels;
      break;
    case indent: indent_pixels_ = parse_length_or_zero(value); break;
    case clip: has_empty_clip_rect_ = is_empty_rectangle(value); break;
    case clip_path: is_content_clipped_ = is_empty_shape(value); break;
    case transform: is_hidden_by_transform_ = is_hiding_transform(value); break;
    case scale:
      is_hidden_by_transform_ = is_hidden_by_transform_ || is_scaled_to_zero(value);
      break;
    case zoom:
      is_hidden_by_transform_ =
          is_hidden_by_transform_ || (parse_length_or_zero(value) > 0 && is_near_zero(value));
      break;  // A zoom of 0 means no zoom.
    case translate:
      is_hidden_by_transform_ = is_hidden_by_transform_ || is_translated_offscreen(value);
      break;
    default: break;
  }
}

ComputedStyle ElementStyle::compute_style() const {
  const bool has_offscreen_indent =
      indent_pixels_ <= -kViewportPixels ||
      (indent_pixels_ >= kViewportPixels && clips_overflow_ && current_.is_nowrap);
  ComputedStyle result = current_;
  result.is_removed = parent_.is_removed || is_display_none_ || is_transparent_ ||
                      (has_zero_size_ && clips_overflow_) ||
                      (is_positioned_ && (has_offscreen_offset_ || has_empty_clip_rect_)) ||
                      has_offscreen_indent || has_offscreen_margin_ || is_content_clipped_ ||
                      is_hidden_by_transform_;
  return result;
}

}  // namespace chaff::mail
