#pragma once

#include <string_view>

namespace chaff::table {

/// Whether `cell`, which is UTF-8, contains text rather than a number, a date, a time or an
/// identifier. A short text can resemble those, so a column must be judged by many cells.
bool is_text_cell(std::string_view cell);

}  // namespace chaff::table
