#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "mail/message/limits.hpp"

namespace chaff::mail {

struct PdfText {
  std::string text;  // In UTF-8.
  std::vector<std::string> urls;
};

/// Returns the text and link annotations of the first pages of `pdf`, from Poppler's programs in a
/// sandbox. On failure returns what was read, and adds `Limit::poppler` to `limits` if they cannot
/// be run, or else `Limit::document`.
PdfText extract_pdf_text(std::string_view pdf, std::chrono::steady_clock::time_point deadline,
                         ExceededLimits& limits);

}  // namespace chaff::mail
