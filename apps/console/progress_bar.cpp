#include "apps/console/progress_bar.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <format>
#include <string>

namespace chaff::console {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kBarCells = 20;
constexpr const char* kEraseLine = "\r\x1B[K";

}  // namespace

ProgressBar::ProgressBar(bool is_requested)
    : is_enabled_(is_requested && ::isatty(STDERR_FILENO) == 1),
      next_draw_time_(Clock::now() + 250ms) {}

void ProgressBar::update(std::string_view stage, std::size_t message_count,
                         const std::function<double()>& get_fraction_done) {
  if (!is_enabled_) return;
  const Clock::time_point now = Clock::now();
  if (stage != stage_) stage_start_time_ = now;
  stage_ = stage;
  if (now < next_draw_time_ || now - stage_start_time_ < 20ms) return;
  next_draw_time_ = now + 100ms;
  const double elapsed_seconds = std::chrono::duration<double>(now - stage_start_time_).count();
  const double messages_per_second = static_cast<double>(message_count) / elapsed_seconds;
  const double fraction_done = get_fraction_done();
  std::string line = std::format("{}{} ", kEraseLine, stage);
  if (fraction_done > 0 && fraction_done <= 1) {
    const auto remaining_seconds = static_cast<int>(
        std::min(elapsed_seconds * (1 - fraction_done) / fraction_done + 0.5, 1e6));
    const std::string filled_cells(static_cast<std::size_t>(fraction_done * kBarCells), '#');
    line += std::format("[{:-<{}}] {:3.0f}%  {:.0f} messages/s  {}:{:02} left", filled_cells,
                        kBarCells, fraction_done * 100, messages_per_second, remaining_seconds / 60,
                        remaining_seconds % 60);
  } else {
    line += std::format("{} messages  {:.0f} messages/s", message_count, messages_per_second);
  }
  (void)std::fputs(line.c_str(), stderr);
  is_drawn_ = true;
}

void ProgressBar::erase() {
  if (is_drawn_) (void)std::fputs(kEraseLine, stderr);
  is_drawn_ = false;
}

}  // namespace chaff::console
