#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string_view>

namespace chaff::console {

/// One line on standard error with the percentage done, the rate and the remaining time. It is
/// drawn only on a terminal, and only after an initial delay.
class ProgressBar {
 public:
  explicit ProgressBar(bool is_requested);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  /// `stage` must be a string literal. `get_fraction_done` is called only when drawing, and returns
  /// 0 if the fraction is unknown.
  void update(std::string_view stage, std::size_t message_count,
              const std::function<double()>& get_fraction_done);
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  bool is_enabled_;
  bool is_drawn_ = false;
  std::string_view stage_;
  Clock::time_point stage_start_time_;
  Clock::time_point next_draw_time_;
};

}  // namespace chaff::console
