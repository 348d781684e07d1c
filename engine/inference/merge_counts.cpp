#include "engine/inference/merge_counts.hpp"

namespace chaff::inference {

LookupResult merge_counts(LookupResult site_lookup, const Totals& user_totals,
                          std::span<const Counts> user_counts) {
  auto state = std::make_shared<store::State>(*site_lookup.state);
  for (const Label label : {Label::spam, Label::ham}) {
    state->totals.message_counts[label] += user_totals.message_counts[label];
    for (const auto& [group, group_totals] : user_totals.groups) {
      state->totals.groups[group].counts[label] += group_totals.counts[label];
    }
    for (std::size_t i = 0; i < user_counts.size(); ++i)
      site_lookup.counts[i][label] += user_counts[i][label];
  }
  return {std::move(state), std::move(site_lookup.counts), site_lookup.verified_label};
}

}  // namespace chaff::inference
