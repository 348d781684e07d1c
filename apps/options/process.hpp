#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace chaff::options {

/// Implements `main`: prepares the process, calls `main_function` with the arguments after the
/// program name, and converts any exception to one line on standard error and an exit status.
int run_program(std::string_view program, int argc, char** argv,
                const std::function<int(std::span<const std::string>)>& main_function) noexcept;

}  // namespace chaff::options
