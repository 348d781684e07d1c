#pragma once

#include <chrono>
#include <thread>

namespace chaff::chaffd {

/// Exits the process with status 0 unless the returned thread is destroyed within `timeout`. This
/// limits the wait for a refit or a blocked writer, and is safe because a store is consistent at
/// all times.
std::jthread start_shutdown_timer(std::chrono::seconds timeout);

}  // namespace chaff::chaffd
