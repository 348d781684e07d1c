#include "classify/count_table.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace chaff::classify {

CountTable::CountTable(std::size_t expected_size)
    : slots_(std::max<std::size_t>(expected_size * 5 / 2, 1024)) {}

void CountTable::look_up_counts(std::span<const FeatureId> ids, std::vector<Counts>& counts) const {
  prefetch(ids);
  counts.resize(ids.size());
  std::ranges::transform(ids, counts.begin(),
                         [this](FeatureId id) { return slots_[find_slot(id)].counts; });
}

void CountTable::append_sorted(std::span<const FeatureCounts> entries) {
  for (const FeatureCounts& entry : entries) {
    const std::size_t slot = std::max(get_home_slot(entry.id), next_append_slot_);
    if (slot < slots_.size() && !is_over_load_factor()) {
      slots_[slot] = entry;
      next_append_slot_ = slot + 1;
      ++size_;
    } else {
      (*this)[entry.id] = entry.counts;
      next_append_slot_ = std::numeric_limits<std::size_t>::max();
    }
  }
}

void CountTable::grow() {
  const auto old_slots = std::exchange(slots_, Entries(slots_.size() * 2));
  for (const FeatureCounts& entry : old_slots) {
    if (entry.id != 0) slots_[find_slot(entry.id)] = entry;
  }
}

CountTable::Entries CountTable::to_sorted_entries() && {
  std::erase_if(slots_, [](const FeatureCounts& entry) { return entry.id == 0; });
  // Each entry is already within a few slots of its sorted position, which is the best case for
  // insertion sort.
  for (auto entry = slots_.begin(); entry != slots_.end(); ++entry) {
    for (auto position = entry; position != slots_.begin() && position[-1].id > position->id;
         --position)
      std::swap(position[-1], *position);
  }
  return std::move(slots_);
}

void ModelCounts::update_counts(const Features& features, Label label, Weights weights, int sign) {
  totals.message_counts[label] += sign;
  if (weights != Weights{}) table.prefetch(features.ids);
  const Label other_label = label == Label::spam ? Label::ham : Label::spam;
  std::span<const FeatureId> remaining_ids = features.ids;
  for (const auto [group, size] : features.runs) {
    const std::span<const FeatureId> ids = remaining_ids.first(size);
    remaining_ids = remaining_ids.subspan(size);
    const std::int64_t delta = std::int64_t{weights.get_weight(group)} * sign;
    if (delta == 0) continue;
    GroupTotals& group_totals = totals.groups[get_distribution_group(group)];
    group_totals.counts[label] += delta * size;
    std::int64_t feature_count_delta = 0;
    for (const FeatureId id : ids) {
      Counts& counts = table[id];
      // Uses locals, since loading both counts just after storing one would cause a
      // store-forwarding stall.
      const std::uint32_t old_count = counts[label];
      const std::uint32_t new_count = old_count + static_cast<std::uint32_t>(delta);
      const std::uint32_t other_count = counts[other_label];
      counts[label] = new_count;
      feature_count_delta += static_cast<int>((old_count | other_count) == 0) -
                             static_cast<int>((new_count | other_count) == 0);
    }
    totals.feature_count += feature_count_delta;
    if (model == ModelKind::textbook) group_totals.vocabulary_size += feature_count_delta;
    if (group_totals.counts == PerClass<std::int64_t>{})
      totals.groups.erase(get_distribution_group(group));
  }
}

}  // namespace chaff::classify
