#pragma once

#include <string>
#include <string_view>

namespace chaff::mail {

/// Appends `html_text` to `output` with every named and numeric character reference decoded.
void append_unescaped(std::string& output, std::string_view html_text);

}  // namespace chaff::mail
