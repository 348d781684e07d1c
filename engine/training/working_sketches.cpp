#include "engine/training/working_sketches.hpp"

#include "engine/inference/store_reader.hpp"
#include "store/sketches.hpp"

namespace chaff::training {
namespace {

// Above this many new sketches, rebuilding all keys is faster than updating them individually.
constexpr std::size_t kMaxIncrementalKeyUpdates = 100;

void add_index_keys(store::Database& database, const VerifiedRecord& record) {
  std::vector<FeatureId> keys = classify::compute_lsh_keys(record.sketch);
  classify::NearDuplicateIndex bucket_index;
  for (const VerifiedRecord& colliding_record : store::find_sketches(database, keys))
    bucket_index.add(colliding_record);
  bucket_index.add(record);
  auto entries = bucket_index.get_sorted_keys();
  std::erase_if(
      entries, [&](const FeatureCounts& entry) { return std::ranges::count(keys, entry.id) == 0; });
  store::get_sketch_keys_table(database).update(entries);
}

}  // namespace

VerifiedRecord make_verified_record(const store::TrainingRecord& record, const Features& features) {
  return {static_cast<std::uint32_t>(record.row_id), record.label,
          record.label_status == store::LabelStatus::verified, record.timestamp,
          classify::compute_sketch(features)};
}

void WorkingSketches::add_record(const store::TrainingRecord& record, const Features& features) {
  if (!should_index(record)) return;
  ++sketch_count_;
  store_sketch(record, features);
}

void WorkingSketches::remove_record(const store::TrainingRecord& record) {
  if (!should_index(record)) return;
  --sketch_count_;
  store::remove_sketch(database_, record.row_id);
  needs_key_rebuild_ = true;
  index_.reset();
}

void WorkingSketches::update_record(const store::TrainingRecord& old_record,
                                    const store::TrainingRecord& new_record) {
  if ((!should_index(old_record) && !should_index(new_record)) ||
      (old_record.timestamp == new_record.timestamp &&
       old_record.label_status == new_record.label_status))
    return;
  const bool can_overwrite = should_index(old_record) && should_index(new_record) &&
                             new_record.timestamp >= old_record.timestamp;
  if (!can_overwrite) remove_record(old_record);
  Features features;
  store::read_features(database_, new_record, features);
  can_overwrite ? store_sketch(new_record, features) : add_record(new_record, features);
}

void WorkingSketches::clear() {
  store::clear_sketches(database_);
  sketch_count_ = 0;
  needs_key_rebuild_ = true;
  index_.reset();
}

std::optional<Label> WorkingSketches::find_verified_label(const Features& features) {
  if (sketch_count_ == 0) return std::nullopt;
  if (!index_) index_ = inference::load_near_duplicate_index(database_, sketch_count_);
  return index_->find_verified_label(classify::compute_sketch(features));
}

std::int64_t WorkingSketches::write() && {
  if (needs_key_rebuild_) {
    store::get_sketch_keys_table(database_).replace(
        inference::load_near_duplicate_index(database_, sketch_count_).get_sorted_keys());
  } else {
    for (const VerifiedRecord& record : added_records_) add_index_keys(database_, record);
  }
  return sketch_count_;
}

void WorkingSketches::store_sketch(const store::TrainingRecord& record, const Features& features) {
  const VerifiedRecord verified_record = make_verified_record(record, features);
  store::write_sketch(database_, verified_record);
  if (index_) index_->add(verified_record);
  needs_key_rebuild_ = needs_key_rebuild_ || added_records_.size() == kMaxIncrementalKeyUpdates;
  std::erase_if(added_records_, [&](const VerifiedRecord& added_record) {
    return added_record.row_id == verified_record.row_id;
  });
  if (!needs_key_rebuild_) added_records_.push_back(verified_record);
}

}  // namespace chaff::training
