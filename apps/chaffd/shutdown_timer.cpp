#include "apps/chaffd/shutdown_timer.hpp"

#include <sysexits.h>
#include <unistd.h>

#include <condition_variable>
#include <format>
#include <mutex>

#include "server/protocols/log.hpp"

namespace chaff::chaffd {

std::jthread start_shutdown_timer(std::chrono::seconds timeout) {
  return std::jthread([timeout](const std::stop_token& stop_token) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop_token, timeout, [] { return false; });
    if (stop_token.stop_requested()) return;
    server::write_log(std::format("background work is unfinished after {}; exiting", timeout));
    ::_exit(EX_OK);
  });
}

}  // namespace chaff::chaffd
