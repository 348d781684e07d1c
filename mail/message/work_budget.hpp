#pragma once

#include <algorithm>
#include <cstddef>

namespace chaff::mail {

/// Limits the CPU work for one message beyond a linear pass over its bytes, in units of roughly one
/// nanosecond. Every operation whose cost the sender controls consumes units, and has a cheap
/// fallback once the budget is exhausted. Units are counted, not timed, so results are identical on
/// every machine.
class WorkBudget {
 public:
  /// A few hundred times the cost of a large newsletter.
  static constexpr std::size_t kMaxUnits = 120'000'000;

  /// Subtracts `unit_count` and returns true if that many units remain. Otherwise marks the budget
  /// as exceeded.
  bool try_consume(std::size_t unit_count) {
    const bool has_enough_units = remaining_units_ >= unit_count;
    if (has_enough_units) remaining_units_ -= unit_count;
    is_exceeded_ = is_exceeded_ || !has_enough_units;
    return has_enough_units;
  }

  /// Restores at least a tenth of `kMaxUnits` for the next parsing stage, so that an expensive part
  /// of a message cannot prevent another part from being parsed.
  void begin_stage() { remaining_units_ = std::max(remaining_units_, kMaxUnits / 10); }

  [[nodiscard]] bool is_exceeded() const { return is_exceeded_; }

 private:
  std::size_t remaining_units_ = kMaxUnits;
  bool is_exceeded_ = false;
};

}  // namespace chaff::mail
