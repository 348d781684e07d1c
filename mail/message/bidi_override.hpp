#pragma once

#include <string>
#include <string_view>

namespace chaff::mail {

/// U+202E, which renders the following text from right to left, and U+202C, which ends the
/// override.
inline constexpr std::string_view kRightToLeftOverride = "\xE2\x80\xAE";
inline constexpr std::string_view kPopDirectionalFormatting = "\xE2\x80\xAC";

/// Reverses the text between U+202E and the next U+202C or line ending. Text in a right-to-left
/// script is already in reading order, and is not changed.
void apply_bidi_overrides(std::string& text);

}  // namespace chaff::mail
