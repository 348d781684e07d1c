#pragma once

#include <span>
#include <string>
#include <string_view>

namespace chaff::bogofilter {

inline constexpr std::string_view kProgramName = "chaff-bogofilter";
inline constexpr int kErrorStatus = 3;

/// Returns bogofilter's exit status.
int run_bogofilter(std::span<const std::string> raw_arguments);

}  // namespace chaff::bogofilter
