#pragma once

// Reads Word (ECMA-376) and OpenDocument files.
//
// Known limits: styles, page headers and footers are not read, so only Word's "vanish" property
// hides text.

#include <string>
#include <string_view>

#include "mail/message/limits.hpp"

namespace chaff::mail {

/// Returns the text and links of the ZIP `archive` as HTML in UTF-8, or an empty string if it is
/// neither kind of file. Adds `Limit::document` to `limits` if it is malformed or too large.
std::string convert_office_to_html(std::string_view archive, ExceededLimits& limits);

}  // namespace chaff::mail
