#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "classify/count_table.hpp"
#include "classify/near_duplicate.hpp"
#include "engine/inference/count_source.hpp"
#include "store/contacts.hpp"
#include "store/state.hpp"

namespace chaff::inference {

/// Loads all counts. `feature_count` is the approximate number of features in the store.
classify::CountTable load_counts(store::Database& database, std::size_t feature_count);

/// Loads the sketches of all verified records. Throws unless there are `expected_count` of them.
classify::NearDuplicateIndex load_near_duplicate_index(store::Database& database,
                                                       std::int64_t expected_count);

struct RecordSketch {
  std::uint64_t message_digest;
  Sketch sketch;
};

/// Computes the sketches of the last `max_count` records that were learned as `label`.
std::vector<RecordSketch> sketch_newest_records(store::Database& database, Label label,
                                                std::int64_t max_count);

/// Thread-safe reader of a store's counts. It queries SQLite for each message's features until the
/// accumulated cost is about that of loading all counts, and then loads them. A single message thus
/// has no startup cost, and a large batch is served from memory.
class StoreReader final : public CountSource {
 public:
  explicit StoreReader(const std::string& path, store::Access access = store::Access::read);

  [[nodiscard]] std::shared_ptr<const store::State> get_state() const override;
  std::vector<LookupResult> read(std::span<const Features* const> messages) override {
    return look_up_messages(messages, VerifiedLookup::enabled);
  }
  using CountSource::read;
  std::vector<Counts> read_tallies(std::span<const FeatureId> ids) override {
    return read_counts({.ids = {std::from_range, ids}}).counts;
  }
  std::vector<store::Contact> read_contacts(std::span<const FeatureId> row_ids) override;

  /// Like `read`, but does not search for a verified label.
  LookupResult read_counts(const Features& message) {
    return std::move(look_up_messages(std::array{&message}, VerifiedLookup::disabled).front());
  }

  /// Whether any of the newest spam records has the same sender as the message with `features`.
  bool has_spam_from_sender(const Features& features);

  /// Applies the changes that other connections have committed. A small change rereads only the
  /// affected features.
  void refresh();

 private:
  enum class VerifiedLookup : std::uint8_t { enabled, disabled };

  std::vector<LookupResult> look_up_messages(std::span<const Features* const> messages,
                                             VerifiedLookup verified_lookup);
  void query_or_load_counts(std::span<const Features* const> messages,
                            std::span<LookupResult> lookups);
  std::optional<Label> find_verified_label(const Features& features);
  std::vector<Counts> read_stored_contacts(std::span<const FeatureId> ids);
  void apply_store_changes();

  mutable std::shared_mutex mutex_;
  std::unique_ptr<store::Database> database_;
  std::shared_ptr<const store::State> state_;
  std::optional<classify::CountTable> count_table_;
  std::size_t queried_feature_count_ = 0;
  std::optional<classify::NearDuplicateIndex> near_duplicate_index_;
  std::size_t sketch_query_count_ = 0;
  std::optional<classify::CountTable> contact_cache_;
  std::int64_t contact_query_count_ = 0;
  std::optional<std::vector<RecordSketch>> newest_spam_sketches_;
};

}  // namespace chaff::inference
