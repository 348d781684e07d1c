#include "engine/training/export.hpp"

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <span>
#include <utility>
#include <vector>

#include "classify/count_table.hpp"
#include "store/counts.hpp"
#include "store/export.hpp"
#include "store/open.hpp"
#include "store/schema.hpp"
#include "store/training_set.hpp"

namespace chaff::training {
namespace {

constexpr std::uint32_t kMinExportedMessageCount = 2;

// The result's ham count is the number of messages that have the feature.
classify::CountTable count_messages_per_feature(store::Database& database, const Totals& totals,
                                                pipeline::Observer& observer) {
  classify::CountTable message_counts(static_cast<std::size_t>(totals.feature_count));
  Features features;
  std::uint32_t record_number = 0;
  store::for_each_record(database, [&](const store::TrainingRecord& record) {
    store::read_features(database, record, features);
    remove_group(features, Group::tally);
    message_counts.prefetch(features.ids);
    ++record_number;
    for (const FeatureId id : features.ids) {
      // The textbook model repeats a feature at each occurrence.
      auto& [last_record_number, message_count] = message_counts[id];
      if (std::exchange(last_record_number, record_number) != record_number) ++message_count;
    }
    observer.on_progress("exporting", record_number,
                         static_cast<std::size_t>(totals.get_total_messages()));
  });
  return message_counts;
}

}  // namespace

Totals export_store(const std::string& store_path, const std::string& export_path,
                    pipeline::Observer& observer) {
  const auto database = store::open_for_reading(store_path);
  const store::Transaction snapshot(*database, store::Access::read);
  if (store::is_export(*database))
    throw Error(ErrorKind::invalid_data, store_path, "is already an export");
  const store::State state = store::read_state(*database);
  classify::CountTable message_counts =
      count_messages_per_feature(*database, state.totals, observer);
  std::vector<FeatureCounts> counts;
  store::read_all_counts(*database, [&](std::span<const FeatureCounts> entries) {
    std::ranges::copy_if(entries, std::back_inserter(counts), [&](const FeatureCounts& entry) {
      return message_counts[entry.id].ham >= kMinExportedMessageCount;
    });
  });
  // The groups' totals are kept, so that each remaining feature keeps its likelihoods.
  store::State exported_state{
      .model = state.model, .totals = state.totals, .refit_time = std::time(nullptr)};
  exported_state.totals.feature_count = std::ssize(counts);
  exported_state.totals.groups.erase(Group::tally);
  store::write_export(export_path, exported_state, counts);
  return exported_state.totals;
}

}  // namespace chaff::training
