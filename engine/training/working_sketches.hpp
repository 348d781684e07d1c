#pragma once

#include <optional>
#include <vector>

#include "classify/near_duplicate.hpp"
#include "store/training_set.hpp"

namespace chaff::training {

/// Only verified records have a sketch, and only in the standard model: the textbook model is plain
/// naive Bayes.
constexpr bool has_sketch(const store::TrainingRecord& record, ModelKind model) {
  return model == ModelKind::standard && record.get_confidence() == LabelConfidence::verified;
}

VerifiedRecord make_verified_record(const store::TrainingRecord& record, const Features& features);

/// Maintains a store's sketches of verified records during a transaction. Ignores records for which
/// `has_sketch` is false.
class WorkingSketches {
 public:
  WorkingSketches(store::Database& database, ModelKind model, std::int64_t sketch_count)
      : database_(database), model_(model), sketch_count_(sketch_count) {}

  void add_record(const store::TrainingRecord& record, const Features& features);
  void remove_record(const store::TrainingRecord& record);
  /// Requires the same row, label and features in both records.
  void update_record(const store::TrainingRecord& old_record,
                     const store::TrainingRecord& new_record);
  void clear();

  std::optional<Label> find_verified_label(const Features& features);

  /// Updates the index keys, and returns the number of sketches.
  std::int64_t write() &&;

 private:
  [[nodiscard]] bool should_index(const store::TrainingRecord& record) const {
    return has_sketch(record, model_);
  }
  void store_sketch(const store::TrainingRecord& record, const Features& features);

  store::Database& database_;
  ModelKind model_;
  std::int64_t sketch_count_;
  std::vector<VerifiedRecord> added_records_;
  /// A key refers only to its newest record, so a removal requires a rebuild from all sketches.
  bool needs_key_rebuild_ = false;
  std::optional<classify::NearDuplicateIndex> index_;  // Loaded at the first lookup.
};

}  // namespace chaff::training
