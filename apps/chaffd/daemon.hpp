#pragma once

#include <span>
#include <string>

namespace chaff::chaffd {

/// Serves until SIGTERM or SIGINT, and returns the exit status.
int run_daemon(std::span<const std::string> raw_arguments);

}  // namespace chaff::chaffd
