#pragma once

// Strings that look alike have the same skeleton (Unicode Technical Standard 39).

#include <unicode/unistr.h>

#include <string>
#include <string_view>

namespace chaff {

icu::UnicodeString compute_skeleton(const icu::UnicodeString& text);

/// Returns a skeleton of the UTF-8 `text` that also ignores letter case, accents and invisible
/// characters. It is for comparison, not for display.
std::string compute_loose_skeleton(std::string_view text);

}  // namespace chaff
