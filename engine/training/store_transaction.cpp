#include "engine/training/store_transaction.hpp"

#include <algorithm>
#include <ctime>
#include <ranges>
#include <utility>

#include "store/row_checksums.hpp"

namespace chaff::training {
namespace {

constexpr std::int64_t kMinChangesForLargeCache = 8;

store::State read_or_create_state(store::Database& database, const StoreOptions& options) {
  if (database.get_format_version() == 0)
    store::create_schema(database, options.model.value_or(Model{}));
  store::State state = options.refit_policy == RefitPolicy::immediate
                           ? store::salvage_state(database)
                           : store::read_state(database);
  require_matching_model(options, state.model);
  return state;
}

// Whether weights fitted for `first` are valid for `second`.
bool is_same_record(const store::TrainingRecord& first, const store::TrainingRecord& second) {
  return first.row_id == second.row_id && first.message_digest == second.message_digest &&
         first.label == second.label && first.timestamp == second.timestamp;
}

}  // namespace

std::int64_t get_next_timestamp(const std::optional<store::TrainingRecord>& old_record) {
  const auto now = store::get_time_microseconds();
  return old_record ? std::max<std::int64_t>(now, old_record->timestamp + 1) : now;
}

StoreTransaction::StoreTransaction(const StoreOptions& options, store::IfMissing if_missing)
    : database_(store::open_for_writing(options.path, if_missing, options.busy_timeout)),
      transaction_(std::in_place, *database_, store::Access::write),
      is_new_(!store::has_schema(*database_)),
      state_(read_or_create_state(*database_, options)),
      upgrade_(store::upgrade_schema(*database_, state_)),
      removed_rows_(options.refit_policy == RefitPolicy::immediate
                        ? store::remove_corrupt_rows(*database_)
                        : std::vector<std::string>()),
      counts_(*database_, state_, options.site_store, options.hyperparameters),
      sketches_(*database_, state_.model.kind, state_.verified_record_count),
      journal_(*database_),
      address_book_(*database_, journal_) {}

StoreTransaction::~StoreTransaction() {
  transaction_.reset();
  store::checkpoint_log(*database_);
}

void StoreTransaction::add_pending_record(const store::TrainingRecord& record,
                                          const Features& features) {
  insert_record(record, features);
  pending_digests_.push_back(record.message_digest);
}

void StoreTransaction::forget_record(const store::TrainingRecord& record) {
  journal_.record_change(store::ForgetChange{record.message_digest, get_next_timestamp(record)});
  remove_record(record);
  pending_digests_.push_back(record.message_digest);
}

void StoreTransaction::touch_record(const store::TrainingRecord& record) {
  store::TrainingRecord touched_record = record;
  touched_record.timestamp = get_next_timestamp(record);
  update_row(record, touched_record);
  journal_.record_change(store::LearnChange{touched_record});
}

void StoreTransaction::set_message_limit(std::int64_t max_messages) {
  if (max_messages == state_.max_messages) return;
  apply_message_limit(max_messages);
  journal_.record_change(store::LimitChange{max_messages, get_next_timestamp({})});
}

void StoreTransaction::insert_record(store::TrainingRecord record, const Features& features) {
  count_change(record.label);
  store::add_record(*database_, record, features);
  sketches_.add_record(record, features);
  counts_.add_counts(features, record.label, record.weights);
}

void StoreTransaction::remove_record(const store::TrainingRecord& record) {
  count_change(record.label);
  subtract_counts(record);
  store::remove_record(*database_, record);
  sketches_.remove_record(record);
}

void StoreTransaction::replace_record(const store::TrainingRecord& old_record,
                                      const store::TrainingRecord& new_record) {
  if (old_record.weights != new_record.weights) {
    subtract_counts(old_record);
    counts_.add_counts(features_, new_record.label, new_record.weights);
    record_refit();  // The weights come from a refit on another server.
  }
  update_row(old_record, new_record);
}

void StoreTransaction::apply_message_limit(std::int64_t max_messages) {
  state_.max_messages = max_messages;
  is_dirty_ = true;
}

void StoreTransaction::compute_pending_weights() {
  SampleWeighter weighter(*database_, counts_, SampleWeighter::Scope::pending_records);
  for (const std::uint64_t message_digest : std::exchange(pending_digests_, {})) {
    const auto record = store::find_record(*database_, message_digest);
    if (!record) continue;
    store::TrainingRecord weighted_record = *record;
    weighter.recompute_weights(weighted_record);
    update_row(*record, weighted_record);
    journal_.record_change(store::LearnChange{weighted_record});
    for (const auto& [old_record, new_record] : weighter.reweight_similar_ham()) {
      update_row(old_record, new_record);
      journal_.record_change(store::WeightChange{new_record});
    }
  }
}

void StoreTransaction::apply_fit(FitResult fit, store::Database& snapshot_database) {
  store::set_cache_size(*database_, store::CacheSize::large);
  counts_.replace_counts(std::move(fit.model_counts));
  sketches_.clear();
  journal_.compact_outbox();
  record_refit();
  std::ranges::sort(pending_digests_);
  std::vector<bool> is_still_stored(fit.records.size());
  for (const store::TrainingRecord& stored_record : store::read_all_records(*database_)) {
    const auto found = std::ranges::lower_bound(fit.records, stored_record.row_id, {},
                                                &store::TrainingRecord::row_id);
    const bool was_fitted = found != fit.records.end() && is_same_record(*found, stored_record);
    const store::TrainingRecord& record = was_fitted ? *found : stored_record;
    if (!was_fitted || has_sketch(record, state_.model.kind))
      store::read_features(*database_, record, features_);
    sketches_.add_record(record, features_);
    if (was_fitted) {
      is_still_stored[static_cast<std::size_t>(found - fit.records.begin())] = true;
    } else {
      counts_.add_counts(features_, record.label, record.weights);
      ++state_.changes_since_refit[record.label];
    }
    if (record != stored_record) store::update_record(*database_, record);
    if (std::ranges::binary_search(pending_digests_, record.message_digest)) {
      journal_.record_change(store::LearnChange{record});
    } else if (record != stored_record) {
      journal_.record_change(store::WeightChange{record});
    }
  }
  for (std::size_t i = 0; i < fit.records.size(); ++i) {
    if (is_still_stored[i]) continue;
    store::read_features(snapshot_database, fit.records[i], features_);
    counts_.subtract_counts(features_, fit.records[i].label, fit.records[i].weights);
  }
  pending_digests_.clear();
}

void StoreTransaction::commit() {
  if (address_book_.write(state_)) is_dirty_ = true;
  if (is_dirty_) {
    state_.totals = get_totals();
    std::move(counts_).write(state_.revision);
    state_.verified_record_count = std::move(sketches_).write();
    store::write_state(*database_, state_);
  }
  transaction_->commit();
  // Free pages may still hold features in the order of their text.
  if (upgrade_.was_migrated && !is_new_) database_->try_run_script("VACUUM");
}

std::shared_ptr<const store::State> StoreTransaction::get_state() const {
  auto state = std::make_shared<store::State>(state_);
  state->totals = get_totals();
  return state;
}

std::vector<inference::LookupResult> StoreTransaction::read(
    std::span<const Features* const> messages) {
  std::vector<inference::LookupResult> lookups;
  for (const Features* features : messages) {
    const classify::ScoringInput input = counts_.make_scoring_input(*features);
    auto state = std::make_shared<store::State>(state_);
    state->totals = input.totals;
    lookups.push_back({std::move(state),
                       {std::from_range, input.counts},
                       sketches_.find_verified_label(*features)});
  }
  return lookups;
}

std::vector<store::Contact> StoreTransaction::read_contacts(std::span<const FeatureId> row_ids) {
  return address_book_.read_rows(row_ids);
}

void StoreTransaction::flush_contacts() {
  const bool needs_flush = address_book_.has_pending_actions() ||
                           (state_.contact_count > 0 && address_book_.has_pending_aliases());
  if (needs_flush && address_book_.write(state_)) is_dirty_ = true;
}

// The caller updates the counts.
void StoreTransaction::update_row(const store::TrainingRecord& old_record,
                                  const store::TrainingRecord& new_record) {
  if (old_record == new_record) return;
  store::update_record(*database_, new_record);
  sketches_.update_record(old_record, new_record);
  is_dirty_ = true;
}

// Also loads the features of `record` into `features_`.
void StoreTransaction::subtract_counts(const store::TrainingRecord& record) {
  store::read_features(*database_, record, features_);
  counts_.subtract_counts(features_, record.label, record.weights);
}

void StoreTransaction::count_change(Label label) {
  if (++change_count_ == kMinChangesForLargeCache)
    store::set_cache_size(*database_, store::CacheSize::large);
  ++state_.changes_since_refit[label];
  is_dirty_ = true;
}

void StoreTransaction::record_refit() {
  state_.changes_since_refit = {};
  state_.refit_time = std::time(nullptr);
  is_dirty_ = true;
}

}  // namespace chaff::training
