#pragma once

#include <string>
#include <string_view>

namespace chaff::mail {

/// Whether `label` names a charset that mail clients support.
bool is_known_charset(std::string_view label);

/// Converts `bytes` from the charset `label`, interpreted as browsers interpret it. If `label` is
/// unsupported, returns `bytes` unchanged, so the result may be invalid UTF-8. Performs no charset
/// detection.
std::string to_utf8(std::string bytes, std::string_view label);

}  // namespace chaff::mail
