#include "engine/training/sample_weighter.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "classify/verdict.hpp"

namespace chaff::training {
using store::LabelStatus;

void SampleWeighter::recompute_weights(store::TrainingRecord& record) {
  store::read_features(database_, record, features_);
  counts_.subtract_counts(features_, record.label, record.weights);
  compute_and_add_weights(record);
}

void SampleWeighter::compute_initial_weights(store::TrainingRecord& record) {
  store::read_features(database_, record, features_);
  compute_and_add_weights(record);
}

void SampleWeighter::compute_and_add_weights(store::TrainingRecord& record) {
  const bool is_verified = record.get_confidence() == LabelConfidence::verified;
  // A user store is meant to override the site store, so the site's counts never mark its records
  // as suspected mislabels.
  const bool is_user_store = counts_.has_site_store();
  const auto [weights, is_contradicted, score] = classify::compute_sample_weights(
      counts_.make_scoring_input(features_), record.label,
      is_user_store ? LabelConfidence::verified : record.get_confidence());
  record.weights = weights;
  counts_.add_counts(features_, record.label, record.weights);
  false_negative_sketch_.reset();
  if (!is_verified) {
    record.label_status = is_contradicted && !is_user_store ? LabelStatus::suspected_mislabel
                                                            : LabelStatus::unverified;
    return;
  }
  record.label_status = LabelStatus::verified;
  const bool is_scored_as_spam = score >= classify::probability_to_score(classify::Cutoffs{}.spam);
  if (record.label == Label::ham || (is_scored_as_spam && scope_ == Scope::pending_records)) return;
  const Sketch sketch = classify::compute_sketch(features_);
  if (has_near_duplicate_in_ham(sketch)) record.label_status = LabelStatus::verified_exact_only;
  if (!is_scored_as_spam) false_negative_sketch_ = sketch;
}

// Confidently classified ham has almost zero weight, so one spam sent through a mailing list could
// outweigh all of the list's posts until the next refit.
std::vector<std::pair<store::TrainingRecord, store::TrainingRecord>>
SampleWeighter::reweight_similar_ham() {
  if (!false_negative_sketch_) return {};
  std::vector<std::pair<double, std::uint64_t>> neighbours;
  for (const auto& [message_digest, sketch] : get_recent_ham()) {
    const double similarity = classify::compute_similarity(sketch, *false_negative_sketch_);
    if (similarity >= counts_.get_hyperparameters().min_neighbour_similarity)
      neighbours.emplace_back(similarity, message_digest);
  }
  std::ranges::sort(neighbours, std::greater{});
  neighbours.resize(std::min(neighbours.size(), counts_.get_hyperparameters().max_neighbours));
  std::vector<std::pair<store::TrainingRecord, store::TrainingRecord>> reweighted_records;
  for (const auto& [similarity, message_digest] : neighbours) {
    const store::TrainingRecord old_record = store::find_record(database_, message_digest).value();
    if (old_record.label_status == LabelStatus::suspected_mislabel) continue;
    store::read_features(database_, old_record, features_);
    counts_.subtract_counts(features_, Label::ham, old_record.weights);
    const classify::WeightingResult weight_result = classify::compute_sample_weights(
        counts_.make_scoring_input(features_), Label::ham, LabelConfidence::verified);
    store::TrainingRecord new_record = old_record;
    if (weight_result.score >= classify::probability_to_score(classify::Cutoffs{}.ham))
      new_record.weights = weight_result.weights;
    counts_.add_counts(features_, Label::ham, new_record.weights);
    if (new_record != old_record) reweighted_records.emplace_back(old_record, new_record);
  }
  return reweighted_records;
}

const std::vector<inference::RecordSketch>& SampleWeighter::get_recent_ham() {
  if (!recent_ham_)
    recent_ham_ = inference::sketch_newest_records(database_, Label::ham,
                                                   counts_.get_hyperparameters().max_ham_searched);
  return *recent_ham_;
}

bool SampleWeighter::has_near_duplicate_in_ham(const Sketch& spam_sketch) {
  const auto is_duplicate = [&](const inference::RecordSketch& ham_record) {
    return ham_record.sketch.sender_id == spam_sketch.sender_id &&
           classify::is_near_duplicate(spam_sketch, ham_record.sketch, Label::ham);
  };
  return std::ranges::any_of(get_recent_ham(), is_duplicate);
}

FitResult fit_training_set(store::Database& database, const Model& model,
                           const StoreOptions& options, pipeline::Observer& observer) {
  std::vector<store::TrainingRecord> records = store::read_all_records(database);
  std::ranges::sort(records, {}, &store::TrainingRecord::message_digest);
  WorkingCounts counts(database, {.model = model}, options.site_store, options.hyperparameters);
  SampleWeighter weighter(database, counts, SampleWeighter::Scope::all_records);
  const std::size_t pass_count =
      model.kind == ModelKind::textbook ? 1 : options.hyperparameters.fit_pass_count;
  std::size_t processed_count = 0;
  for (std::size_t pass_index = 0; pass_index < pass_count; ++pass_index) {
    for (store::TrainingRecord& record : records) {
      pass_index == 0 ? weighter.compute_initial_weights(record)
                      : weighter.recompute_weights(record);
      observer.on_progress("refitting", ++processed_count, records.size() * pass_count);
    }
  }
  std::ranges::sort(records, {}, &store::TrainingRecord::row_id);
  return {std::move(records), std::move(counts).release_counts()};
}

}  // namespace chaff::training
