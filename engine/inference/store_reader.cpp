#include "engine/inference/store_reader.hpp"

#include <algorithm>
#include <cstdint>
#include <format>
#include <mutex>
#include <utility>

#include "store/counts.hpp"
#include "store/open.hpp"
#include "store/sketches.hpp"
#include "store/training_set.hpp"

namespace chaff::inference {
namespace {

// The cost of loading a whole table, relative to SQLite lookups.
constexpr std::size_t kFeaturesLoadedPerQuery = 100;
constexpr std::size_t kMinQueriesBeforeLoading = 100;
constexpr std::int64_t kSketchesLoadedPerMessage = 30;
constexpr std::int64_t kContactsLoadedPerMessage = 1000;

constexpr std::int64_t kMaxSpamSenders = 1000;

}  // namespace

classify::CountTable load_counts(store::Database& database, std::size_t feature_count) {
  classify::CountTable count_table(feature_count);
  store::read_all_counts(database, [&count_table](std::span<const FeatureCounts> entries) {
    count_table.append_sorted(entries);
  });
  return count_table;
}

classify::NearDuplicateIndex load_near_duplicate_index(store::Database& database,
                                                       std::int64_t expected_count) {
  const std::vector<VerifiedRecord> sketches = store::read_all_sketches(database);
  if (std::ssize(sketches) != expected_count)
    throw database.make_corruption_error(
        std::format("table sketches has {} rows, expected {}", sketches.size(), expected_count));
  classify::NearDuplicateIndex index;
  for (const VerifiedRecord& record : sketches) index.add(record);
  return index;
}

std::vector<RecordSketch> sketch_newest_records(store::Database& database, Label label,
                                                std::int64_t max_count) {
  std::vector<RecordSketch> sketches;
  Features features;
  for (const store::TrainingRecord& record :
       store::read_newest_records(database, label, max_count)) {
    store::read_features(database, record, features);
    sketches.push_back({record.message_digest, classify::compute_sketch(features)});
  }
  return sketches;
}

StoreReader::StoreReader(const std::string& path, store::Access access)
    : database_(store::open_for_reading(path, access)) {
  refresh();
}

std::shared_ptr<const store::State> StoreReader::get_state() const {
  const std::shared_lock lock(mutex_);
  return state_;
}

std::vector<LookupResult> StoreReader::look_up_messages(std::span<const Features* const> messages,
                                                        VerifiedLookup verified_lookup) {
  std::vector<LookupResult> lookups(messages.size());
  const auto needs_verified_label = [&] {
    return verified_lookup == VerifiedLookup::enabled && state_->verified_record_count > 0;
  };
  const auto complete_lookups = [&] {
    for (std::size_t i = 0; i < messages.size(); ++i) {
      lookups[i].state = state_;
      if (count_table_) count_table_->look_up_counts(messages[i]->ids, lookups[i].counts);
      if (needs_verified_label()) lookups[i].verified_label = find_verified_label(*messages[i]);
    }
    return std::move(lookups);
  };
  if (const std::shared_lock read_lock(mutex_);
      count_table_ && (near_duplicate_index_ || !needs_verified_label()))
    return complete_lookups();

  const std::unique_lock lock(mutex_);
  const store::Transaction snapshot(*database_, store::Access::read);
  apply_store_changes();
  if (!count_table_) query_or_load_counts(messages, lookups);
  return complete_lookups();
}

void StoreReader::query_or_load_counts(std::span<const Features* const> messages,
                                       std::span<LookupResult> lookups) {
  const auto stored_feature_count = static_cast<std::size_t>(state_->totals.feature_count);
  if (queried_feature_count_ >
      kMinQueriesBeforeLoading + stored_feature_count / kFeaturesLoadedPerQuery) {
    count_table_ = load_counts(*database_, stored_feature_count);
    return;
  }
  // One batch, so that each page is read once regardless of how many messages need it.
  std::vector<FeatureId> ids;
  for (const Features* message : messages)
    ids.insert(ids.end(), message->ids.begin(), message->ids.end());
  queried_feature_count_ += ids.size();
  const std::vector<Counts> counts = store::read_counts(*database_, ids);
  auto counts_begin = counts.begin();
  for (std::size_t i = 0; i < messages.size(); ++i) {
    lookups[i].counts.assign(counts_begin, counts_begin + std::ssize(messages[i]->ids));
    counts_begin += std::ssize(messages[i]->ids);
  }
}

std::optional<Label> StoreReader::find_verified_label(const Features& features) {
  const Sketch sketch = classify::compute_sketch(features);
  const auto load_threshold =
      static_cast<std::size_t>(state_->verified_record_count / kSketchesLoadedPerMessage);
  if (!near_duplicate_index_ && sketch_query_count_++ > load_threshold)
    near_duplicate_index_ = load_near_duplicate_index(*database_, state_->verified_record_count);
  if (near_duplicate_index_) return near_duplicate_index_->find_verified_label(sketch);
  return classify::find_verified_label(
      sketch, store::find_sketches(*database_, classify::compute_lsh_keys(sketch)));
}

std::vector<store::Contact> StoreReader::read_contacts(std::span<const FeatureId> row_ids) {
  std::vector<Counts> values;
  {
    const std::shared_lock read_lock(mutex_);
    if (state_->contact_count == 0) return {};
    if (contact_cache_) contact_cache_->look_up_counts(row_ids, values);
  }
  if (values.empty()) values = read_stored_contacts(row_ids);
  std::vector<store::Contact> contacts(values.size());
  std::ranges::transform(values, row_ids, contacts.begin(), [](Counts value, FeatureId row_id) {
    return store::Contact::from_entry({row_id, value});
  });
  return contacts;
}

std::vector<Counts> StoreReader::read_stored_contacts(std::span<const FeatureId> ids) {
  const std::unique_lock lock(mutex_);
  const store::Transaction snapshot(*database_, store::Access::read);
  apply_store_changes();
  if (state_->contact_count == 0) return {};
  if (++contact_query_count_ >
      1 + (state_->contact_count + state_->auxiliary_contact_count) / kContactsLoadedPerMessage) {
    classify::CountTable contact_table;
    for (const store::Contact& contact : store::read_all_contacts(*database_)) {
      if (contact.can_affect_verdicts())
        contact_table[contact.to_entry().id] = contact.to_entry().counts;
    }
    contact_cache_ = std::move(contact_table);
  }
  return store::get_contacts_table(*database_).read(ids);
}

bool StoreReader::has_spam_from_sender(const Features& features) {
  const std::unique_lock lock(mutex_);
  if (!newest_spam_sketches_) {
    const store::Transaction snapshot(*database_, store::Access::read);
    apply_store_changes();
    newest_spam_sketches_ = sketch_newest_records(*database_, Label::spam, kMaxSpamSenders);
  }
  const Sketch sketch = classify::compute_sketch(features);
  return std::ranges::any_of(*newest_spam_sketches_, [&](const RecordSketch& spam_record) {
    return classify::has_same_sender(sketch, spam_record.sketch);
  });
}

void StoreReader::refresh() {
  const std::unique_lock lock(mutex_);
  const store::Transaction snapshot(*database_, store::Access::read);
  apply_store_changes();
}

void StoreReader::apply_store_changes() {
  if (state_ && state_->revision == store::read_revision(*database_)) return;
  auto state = std::make_shared<const store::State>(store::read_state(*database_));
  const auto changed_ids = count_table_
                               ? store::find_features_changed_since(*database_, state_->revision)
                               : std::nullopt;
  if (changed_ids && count_table_) {
    const std::vector<Counts> counts = store::read_counts(*database_, *changed_ids);
    for (std::size_t i = 0; i < counts.size(); ++i) (*count_table_)[(*changed_ids)[i]] = counts[i];
  } else {
    count_table_.reset();
    queried_feature_count_ = 0;
  }
  near_duplicate_index_.reset();
  sketch_query_count_ = 0;
  newest_spam_sketches_.reset();
  contact_cache_.reset();
  contact_query_count_ = 0;
  state_ = std::move(state);
}

}  // namespace chaff::inference
