#include "tokenizer/feature_collector.hpp"

#include <utility>

namespace chaff::tokenizer {
namespace {

// The sum of these limits is below `kSlotCount`, so that no message can fill the hash set of ids.
constexpr std::size_t get_max_features(Group group) {
  if (group == Group::body) return 2200;
  if (group == Group::tally) return 20;
  return group == Group::metadata ? 1400 : 200;
}

}  // namespace

FeatureCollector::FeatureCollector(ModelKind model, std::vector<FeatureName>* feature_names,
                                   mail::WorkBudget& budget)
    : keeps_duplicates_(model == ModelKind::textbook),
      feature_names_(feature_names),
      budget_(budget) {
  static_assert(get_max_features(Group::body) + get_max_features(Group::metadata) +
                    get_max_features(Group::hidden) + get_max_features(Group::markup) +
                    get_max_features(Group::tally) <
                kSlotCount);
  features_.runs.reserve(6);
}

void FeatureCollector::begin_group(Group group) {
  end_group();
  if (group == Group::body || group == Group::metadata) budget_.begin_stage();
  features_.runs.push_back({group, 0});
  max_size_ = size_ + get_max_features(group);
  fast_path_limit_ = keeps_duplicates_ || feature_names_ != nullptr ? 0 : max_size_;
}

void FeatureCollector::add(const FeatureKind& kind, std::string_view text) {
  add(kind, hash_text(text), [text] { return text; });
}

void FeatureCollector::add_slow_path(const FeatureKind& kind, FeatureId id, std::string_view text) {
  const std::size_t previous_size = size_;
  if (keeps_duplicates_) {
    features_.ids.push_back(id);
    ++size_;
  } else if (size_ < max_size_) {
    add_unique(id, true);
  }
  if (feature_names_ != nullptr && size_ > previous_size)
    feature_names_->push_back({std::string(kind.get_name()), std::string(text)});
}

void FeatureCollector::end_group() {
  if (features_.runs.empty()) return;
  features_.runs.back().size = static_cast<std::uint32_t>(size_ - group_start_);
  if (size_ == group_start_) features_.runs.pop_back();
  group_start_ = size_;
}

Features FeatureCollector::finish() && {
  end_group();
  if (!keeps_duplicates_) features_.ids.assign(unique_ids_.data(), unique_ids_.data() + size_);
  return std::move(features_);
}

}  // namespace chaff::tokenizer
