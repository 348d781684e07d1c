#include "engine/training/prune_store.hpp"

#include <algorithm>
#include <format>

#include "base/io/temporary_directory.hpp"
#include "engine/training/pruning.hpp"
#include "engine/training/trainer.hpp"
#include "store/backup.hpp"

namespace chaff::training {
namespace {

// Undershoots `limits.max_bytes` slightly, to avoid another pruning iteration.
constexpr double kTargetSizeFactor = 0.97;

PruneReport prune_and_compact(const std::string& store_path, const PruneLimits& limits,
                              pipeline::Observer& observer) {
  PruneReport report;
  {
    Trainer trainer({store_path}, store::IfMissing::fail, observer);
    StoreTransaction& transaction = trainer.get_transaction();
    if (limits.min_learned_time)
      report.pruned_count = prune_records_before(transaction, *limits.min_learned_time);
    report.pruned_count +=
        prune_to_count(transaction, limits.max_messages.value_or(transaction.get_max_messages()));
    if (report.pruned_count > 0) trainer.refit();
    trainer.commit();
    report.totals = transaction.get_totals();
  }
  report.size_bytes = store::compact_store(store_path);
  return report;
}

// Returns the size in bytes of a temporary copy of the store after maximal pruning.
std::int64_t measure_min_size(const std::string& store_path, PruneLimits limits,
                              pipeline::Observer& observer) {
  const TemporaryDirectory temporary_directory;
  const std::string copy_path = temporary_directory.get_file_path("store");
  store::replace_store(copy_path, *store::open_for_reading(store_path));
  limits.max_messages = std::min(limits.max_messages.value_or(kMinMessageLimit), kMinMessageLimit);
  return prune_and_compact(copy_path, limits, observer).size_bytes;
}

}  // namespace

PruneReport prune_store(const std::string& store_path, const PruneLimits& limits,
                        pipeline::Observer& observer) {
  const bool is_too_large =
      limits.max_bytes &&
      store::get_used_bytes(*store::open_for_reading(store_path)) > *limits.max_bytes;
  const std::int64_t min_bytes = is_too_large ? measure_min_size(store_path, limits, observer) : 0;
  if (is_too_large && min_bytes > *limits.max_bytes) {
    throw Error(
        ErrorKind::invalid_data,
        std::format("{}: would take {} kB even with only {} messages, so nothing was pruned",
                    store_path, min_bytes / 1000 + 1, kMinMessageLimit));
  }
  PruneReport report = prune_and_compact(store_path, limits, observer);
  while (is_too_large && report.size_bytes > *limits.max_bytes &&
         report.totals.get_total_messages() > kMinMessageLimit) {
    const double keep_fraction = kTargetSizeFactor *
                                 static_cast<double>(*limits.max_bytes - min_bytes) /
                                 static_cast<double>(report.size_bytes - min_bytes);
    const auto prunable_count =
        static_cast<double>(report.totals.get_total_messages() - kMinMessageLimit);
    const std::int64_t previous_pruned_count = report.pruned_count;
    report = prune_and_compact(
        store_path,
        {.max_messages =
             kMinMessageLimit + static_cast<std::int64_t>(keep_fraction * prunable_count)},
        observer);
    report.pruned_count += previous_pruned_count;
  }
  return report;
}

}  // namespace chaff::training
