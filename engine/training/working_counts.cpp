#include "engine/training/working_counts.hpp"

#include "engine/inference/merge_counts.hpp"
#include "store/counts.hpp"

namespace chaff::training {
namespace {

// After a full load, all counts are written back and running servers must reload them. The
// threshold is therefore higher than for a reader.
constexpr std::size_t kMinFetchesBeforeFullLoad = 20'000;
constexpr std::size_t kFetchToBulkLoadCostRatio = 25;

}  // namespace

WorkingCounts::WorkingCounts(store::Database& database, const store::State& state,
                             std::shared_ptr<inference::StoreReader> site_store,
                             const classify::Hyperparameters& hyperparameters)
    : database_(database),
      model_(state.model),
      hyperparameters_(hyperparameters),
      site_store_(std::move(site_store)),
      model_counts_{state.model.kind, {}, state.totals},
      is_fully_loaded_(state.totals.feature_count == 0) {}

void WorkingCounts::replace_counts(classify::ModelCounts model_counts) {
  model_counts_ = std::move(model_counts);
  is_fully_loaded_ = true;
}

void WorkingCounts::add_counts(const Features& features, Label label, Weights weights) {
  update_counts(features, label, weights, 1);
}

void WorkingCounts::subtract_counts(const Features& features, Label label, Weights weights) {
  update_counts(features, label, weights, -1);
}

void WorkingCounts::update_counts(const Features& features, Label label, Weights weights,
                                  int sign) {
  load_missing_counts(weights != Weights{} ? features.ids : get_group_ids(features, Group::tally));
  model_counts_.update_counts(features, label, weights, sign);
}

classify::ScoringInput WorkingCounts::make_scoring_input(const Features& features) {
  load_missing_counts(features.ids);
  model_counts_.table.look_up_counts(features.ids, counts_);
  if (!site_store_) return {model_, model_counts_.totals, features, counts_, hyperparameters_};
  merged_lookup_ =
      inference::merge_counts(site_store_->read_counts(features), model_counts_.totals, counts_);
  return {model_, merged_lookup_.state->totals, features, merged_lookup_.counts, hyperparameters_};
}

std::vector<Counts> WorkingCounts::read_own_counts(std::span<const FeatureId> ids) {
  load_missing_counts(ids);
  std::vector<Counts> counts;
  model_counts_.table.look_up_counts(ids, counts);
  return counts;
}

void WorkingCounts::write(std::int64_t revision) && {
  const auto entries = std::move(model_counts_.table).to_sorted_entries();
  if (is_fully_loaded_) return store::replace_counts(database_, entries);
  store::update_counts(database_, entries, revision);
}

void WorkingCounts::load_missing_counts(std::span<const FeatureId> ids) {
  if (is_fully_loaded_ || ids.empty()) return;
  const auto stored_count = static_cast<std::size_t>(model_counts_.totals.feature_count);
  if (fetched_count_ > kMinFetchesBeforeFullLoad + stored_count / kFetchToBulkLoadCostRatio) {
    classify::CountTable full_table =
        inference::load_counts(database_, stored_count + fetched_count_);
    for (const auto& [id, counts] : std::move(model_counts_.table).to_sorted_entries())
      full_table[id] = counts;
    model_counts_.table = std::move(full_table);
    is_fully_loaded_ = true;
    return;
  }
  std::vector<FeatureId> missing_ids(std::from_range, ids);
  std::erase_if(missing_ids, [this](FeatureId id) { return model_counts_.table.contains(id); });
  const std::vector<Counts> counts = store::read_counts(database_, missing_ids);
  for (std::size_t i = 0; i < missing_ids.size(); ++i)
    model_counts_.table[missing_ids[i]] = counts[i];
  fetched_count_ += missing_ids.size();
}

}  // namespace chaff::training
