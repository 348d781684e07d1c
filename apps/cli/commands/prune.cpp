
#include <cmath>
#include <cstdint>
#include <ctime>
#include <format>
#include <optional>
#include <string>
#include <string_view>

#include "apps/cli/command.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "base/common/ascii.hpp"
#include "engine/training/prune_store.hpp"

namespace chaff::cli {
namespace {

using namespace options;

// Minimum for --max-size, so that a value with a missing unit, such as "500", cannot empty the
// store.
constexpr double kMinSizeLimitBytes = 100e3;

std::optional<std::int64_t> parse_max_size(const Arguments& arguments) {
  if (arguments.find(kMaxSize) == nullptr) return std::nullopt;
  std::string text = ascii::to_lower(arguments.get_string(kMaxSize));
  if (text.ends_with('b')) text.pop_back();
  const std::size_t unit_index =
      text.empty() ? ascii::npos : std::string_view("kmg").find(text.back());
  if (unit_index != ascii::npos) text.pop_back();
  const double bytes = ascii::parse_number<double>(ascii::trim(text)).value_or(0) *
                       std::pow(1000.0, static_cast<double>(unit_index + 1));
  if (!(bytes >= kMinSizeLimitBytes && bytes < 1e15))
    throw arguments.make_invalid_value_error(kMaxSize, "a size from 100k, such as 50M or 2G");
  return static_cast<std::int64_t>(bytes);
}

int run_prune(const Arguments& arguments, Output& output) {
  training::PruneLimits limits{{}, get_max_messages(arguments), parse_max_size(arguments)};
  if (const auto max_age = get_duration_from_days(arguments, kOlderThan))
    limits.min_learned_time = std::time(nullptr) - max_age->count();
  console::Console observer(arguments);
  const auto [pruned_count, totals, store_bytes] =
      training::prune_store(get_store_path(arguments), limits, observer);
  observer.finish_reporting();
  console::print_totals(arguments, output,
                        std::format("{} forgotten; the store is {:.1f} MB, with", pruned_count,
                                    static_cast<double>(store_bytes) / 1e6),
                        totals, JsonObject().add("pruned", pruned_count).add("bytes", store_bytes));
  return EX_OK;
}

}  // namespace

Command make_prune_command() {
  return {{"prune",
           "",
           "Forget the oldest messages, and shrink the store's file",
           "To meet --max-size, it removes messages from the larger class first.",
           {&kOlderThan, &kMaxMessages, &kMaxSize},
           "chaff prune --older-than 730 --max-size 50M"},
          run_prune};
}

}  // namespace chaff::cli
