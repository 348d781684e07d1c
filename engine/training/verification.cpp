#include "engine/training/verification.hpp"

#include <algorithm>
#include <format>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "classify/count_table.hpp"
#include "engine/training/working_sketches.hpp"
#include "store/backup.hpp"
#include "store/contacts.hpp"
#include "store/counts.hpp"
#include "store/open.hpp"
#include "store/schema.hpp"
#include "store/sketches.hpp"
#include "store/state.hpp"

namespace chaff::training {
namespace {

// Whether the entries that `read_all` passes to its visitor are exactly `expected`.
template <typename ReadAll>
bool matches_stored_entries(ReadAll read_all, std::span<const FeatureCounts> expected) {
  bool is_equal = true;
  try {
    read_all([&](std::span<const FeatureCounts> stored_entries) {
      is_equal = is_equal && stored_entries.size() <= expected.size() &&
                 std::ranges::equal(stored_entries, expected.first(stored_entries.size()));
      if (is_equal) expected = expected.subspan(stored_entries.size());
    });
  } catch (const store::CorruptionError& error) {
    const std::string_view cause =
        std::string_view(error.what()).substr(error.get_path().size() + 2);
    throw store::CorruptionError(error.get_path(),
                                 std::format("{}; \"chaff refit\" repairs it", cause));
  }
  return is_equal && expected.empty();
}

bool has_expected_sketches(store::Database& database, const store::State& state,
                           const std::vector<VerifiedRecord>& expected) {
  classify::NearDuplicateIndex index;
  for (const VerifiedRecord& record : expected) index.add(record);
  return state.verified_record_count == std::ssize(expected) &&
         store::read_all_sketches(database) == expected &&
         matches_stored_entries(
             [&](auto visit) { store::get_sketch_keys_table(database).read_all(visit); },
             index.get_sorted_keys());
}

}  // namespace

Totals verify_database(store::Database& database, pipeline::Observer& observer) {
  store::check_structure(database);
  store::read_all_contacts(database);  // Reading verifies the checksums.
  const store::State state = store::read_state(database);
  if (store::is_export(database)) {
    store::read_all_counts(database, [](auto /*entries*/) {});
    return state.totals;
  }
  classify::ModelCounts model_counts{state.model.kind};
  Features features;
  std::vector<VerifiedRecord> sketches;
  std::size_t processed_count = 0;
  store::for_each_record(database, [&](const store::TrainingRecord& record) {
    store::read_features(database, record, features);
    model_counts.update_counts(features, record.label, record.weights, 1);
    if (has_sketch(record, state.model.kind))
      sketches.push_back(make_verified_record(record, features));
    observer.on_progress("checking", ++processed_count,
                         static_cast<std::size_t>(state.totals.get_total_messages()));
  });
  const auto expected = std::move(model_counts.table).to_sorted_entries();
  if (model_counts.totals != state.totals ||
      !matches_stored_entries([&](auto visit) { store::read_all_counts(database, visit); },
                              expected) ||
      !has_expected_sketches(database, state, sketches)) {
    throw database.make_corruption_error(
        "its counts do not match its training records; \"chaff refit\" repairs them");
  }
  return state.totals;
}

Totals verify_store(const std::string& store_path, pipeline::Observer& observer) {
  const auto database = store::open_for_reading(store_path);
  const store::Transaction snapshot(*database, store::Access::read);
  return verify_database(*database, observer);
}

}  // namespace chaff::training
