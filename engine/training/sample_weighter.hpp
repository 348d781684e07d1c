#pragma once

#include <optional>
#include <vector>

#include "engine/pipeline/observer.hpp"
#include "engine/training/store_options.hpp"
#include "engine/training/working_counts.hpp"
#include "store/training_set.hpp"

namespace chaff::training {

/// Computes the sample weights and label status of training records, and updates `counts` to match.
/// It does not write to the store.
class SampleWeighter {
 public:
  /// Searching the ham for near-duplicates of verified spam has a high setup cost. With
  /// `pending_records`, it is done only for spam that scores below the spam cutoff.
  enum class Scope : std::uint8_t { pending_records, all_records };

  SampleWeighter(store::Database& database, WorkingCounts& counts, Scope scope)
      : database_(database), counts_(counts), scope_(scope) {}

  /// For a record that is already included in the counts.
  void recompute_weights(store::TrainingRecord& record);
  /// For a record that is not yet included in the counts.
  void compute_initial_weights(store::TrainingRecord& record);

  /// If the last record was verified spam that scored below the spam cutoff, recomputes the weights
  /// of the most similar ham records that no longer score as ham. Returns the old and new version
  /// of each changed record.
  std::vector<std::pair<store::TrainingRecord, store::TrainingRecord>> reweight_similar_ham();

 private:
  void compute_and_add_weights(store::TrainingRecord& record);

  const std::vector<inference::RecordSketch>& get_recent_ham();
  bool has_near_duplicate_in_ham(const Sketch& spam_sketch);

  store::Database& database_;
  WorkingCounts& counts_;
  Scope scope_;
  Features features_;                            // Of the current record.
  std::optional<Sketch> false_negative_sketch_;  // Set if it is low-scoring verified spam.
  std::optional<std::vector<inference::RecordSketch>> recent_ham_;
};

/// Weights and counts recomputed from the training set alone.
struct FitResult {
  std::vector<store::TrainingRecord> records;  // Sorted by row.
  classify::ModelCounts model_counts;
};

FitResult fit_training_set(store::Database& database, const Model& model,
                           const StoreOptions& options, pipeline::Observer& observer);

}  // namespace chaff::training
