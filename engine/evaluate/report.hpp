#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/evaluate/metrics.hpp"

namespace chaff::evaluate {

/// Returns a summary such as "caught 80 of 83 spam, lost 0 of 200 ham".
std::string format_headline(const Metrics& metrics);

/// Returns the remaining metrics as pairs of a display name and a formatted value.
std::vector<std::pair<std::string, std::string>> format_metrics(const Metrics& metrics);

/// Returns a self-contained HTML page with no scripts.
std::string render_report_page(std::string_view method, const Metrics& metrics,
                               std::span<const CurvePoint> curve);

}  // namespace chaff::evaluate
