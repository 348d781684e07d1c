#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "classify/count_table.hpp"
#include "classify/score.hpp"
#include "engine/inference/store_reader.hpp"

namespace chaff::training {

/// Write-back cache of a store's counts during a transaction. It loads counts on demand, and loads
/// the whole table once that is cheaper.
class WorkingCounts {
 public:
  /// `site_store` is null, or the store on which this one is layered.
  WorkingCounts(store::Database& database, const store::State& state,
                std::shared_ptr<inference::StoreReader> site_store,
                const classify::Hyperparameters& hyperparameters);

  /// `replace_counts` and `release_counts` operate on the complete counts of a store.
  void replace_counts(classify::ModelCounts model_counts);
  classify::ModelCounts release_counts() && { return std::move(model_counts_); }

  void add_counts(const Features& features, Label label, Weights weights);
  void subtract_counts(const Features& features, Label label, Weights weights);

  /// The result is valid until the next call.
  classify::ScoringInput make_scoring_input(const Features& features);

  /// Excludes the site store.
  std::vector<Counts> read_own_counts(std::span<const FeatureId> ids);
  [[nodiscard]] const Totals& get_totals() const { return model_counts_.totals; }

  [[nodiscard]] const classify::Hyperparameters& get_hyperparameters() const {
    return hyperparameters_;
  }
  [[nodiscard]] bool has_site_store() const { return site_store_ != nullptr; }

  /// `revision` is the store's revision before this transaction.
  void write(std::int64_t revision) &&;

 private:
  void update_counts(const Features& features, Label label, Weights weights, int sign);
  void load_missing_counts(std::span<const FeatureId> ids);

  store::Database& database_;
  Model model_;
  classify::Hyperparameters hyperparameters_;
  std::shared_ptr<inference::StoreReader> site_store_;
  classify::ModelCounts model_counts_;
  bool is_fully_loaded_;
  std::size_t fetched_count_ = 0;
  std::vector<Counts> counts_;
  inference::LookupResult merged_lookup_;
};

}  // namespace chaff::training
