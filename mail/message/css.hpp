#pragma once

// The subset of CSS needed to determine whether text is visible. Undetermined cases count as
// visible.

#include <cstdint>
#include <optional>
#include <string_view>

#include "mail/message/css_values.hpp"

namespace chaff::mail {

/// The computed style of an element's text. Children start with a copy of their parent's.
struct ComputedStyle {
  float font_size_pixels = kDefaultFontPixels;
  Colour colour = 0x000000;
  Colour background = 0xFFFFFF;
  bool has_transparent_fill = false;  // The glyph fill is transparent, regardless of `colour`.
  bool is_outlined = false;   // Visible through a shadow, a stroke or `background-clip: text`.
  bool is_invisible = false;  // `visibility`, which a child can override.
  bool is_removed = false;    // Not displayed, clipped or offscreen; a child cannot override it.
  bool is_right_to_left = false;
  bool has_bidi_override = false;
  bool is_nowrap = false;

  [[nodiscard]] bool is_text_hidden() const;
  [[nodiscard]] bool is_reversed() const { return is_right_to_left && has_bidi_override; }
};

/// The CSS properties that affect text visibility.
enum class Property : std::uint8_t {
  colour,
  fill,
  outline,
  background,
  background_clip,
  font,
  font_size,
  display,
  visibility,
  content_visibility,
  opacity,
  filter,
  overflow,
  size,
  position,
  top_left_offset,
  bottom_right_offset,
  margin,
  indent,
  white_space,
  clip,
  clip_path,
  transform,
  scale,
  zoom,
  translate,
  direction,
  bidi,
};

std::optional<Property> parse_property_name(std::string_view name);

/// Accumulates one element's properties from its attributes, the style sheet and its inline style.
class ElementStyle {
 public:
  explicit ElementStyle(const ComputedStyle& parent) : parent_(parent), current_(parent) {}

  /// Later calls override earlier ones.
  void set_property(Property property, std::string_view value);

  [[nodiscard]] ComputedStyle compute_style() const;

 private:
  void set_font_size(std::string_view value);
  void set_background(std::string_view value);
  void set_box_property(Property property, std::string_view value);

  ComputedStyle parent_;
  ComputedStyle current_;
  bool is_display_none_ = false;
  bool is_transparent_ = false;
  bool has_zero_size_ = false;
  bool clips_overflow_ = false;
  bool is_positioned_ = false;
  bool has_offscreen_offset_ = false;  // Applies only if `is_positioned_`.
  bool has_empty_clip_rect_ = false;   // Applies only if `is_positioned_`.
  bool has_offscreen_margin_ = false;
  bool is_content_clipped_ = false;
  bool is_hidden_by_transform_ = false;
  float indent_pixels_ = 0;
};

}  // namespace chaff::mail
