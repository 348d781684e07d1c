#pragma once

// The training set: one record for each learned message. The counts always equal the sum of its
// records.

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types/counts.hpp"
#include "store/sqlite.hpp"

namespace chaff::store {

inline constexpr std::int64_t kMicrosecondsPerSecond = 1'000'000;

/// Returns the current time in the unit of `TrainingRecord::timestamp`.
inline std::int64_t get_time_microseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

/// The values are part of the store's format.
enum class LabelStatus : std::uint8_t {
  unverified = 0,
  /// Unverified, and contradicted by the rest of the store when its weights were last computed.
  suspected_mislabel = 1,
  verified = 2,
  /// Verified spam that has a near-duplicate among the ham, as when one issue of a daily report is
  /// marked as spam. The label applies only to identical text.
  verified_exact_only = 3,
};

struct TrainingRecord {
  std::int64_t row_id = 0;  // Increases in training order.
  std::uint64_t message_digest = 0;
  Label label = Label::ham;
  Weights weights;
  std::int64_t timestamp =
      0;  // Microseconds since the Unix epoch. In a cluster, the later record wins.
  int tokenizer_version = 0;
  LabelStatus label_status = LabelStatus::unverified;
  std::int64_t arrival_time = 0;  // Of the message, in seconds; 0 if unknown.

  [[nodiscard]] LabelConfidence get_confidence() const {
    return label_status >= LabelStatus::verified ? LabelConfidence::verified
                                                 : LabelConfidence::unverified;
  }
  bool operator==(const TrainingRecord&) const = default;
};

/// Parses a `row` whose first seven columns are those of table `ledger`. The label status is at
/// `status_column`, and the arrival time follows it.
TrainingRecord parse_record_row(Database& database, const Query& row,
                                const char* table_name = "ledger", int status_column = 7);

std::optional<TrainingRecord> find_record(Database& database, std::uint64_t message_digest);

/// Calls `visitor` for each record, in training order. Does not load the features.
void for_each_record(Database& database, const std::function<void(const TrainingRecord&)>& visitor);

std::vector<TrainingRecord> read_all_records(Database& database);

/// Returns the last `max_count` records that were learned as `label`, newest first.
std::vector<TrainingRecord> read_newest_records(Database& database, Label label,
                                                std::int64_t max_count);

/// Returns the message digests of the suspected mislabels, in ascending order.
std::vector<std::uint64_t> read_suspected_mislabels(Database& database);

/// Reads the features of `record` into `features`, reusing its allocated memory.
void read_features(Database& database, const TrainingRecord& record, Features& features);
std::string read_serialized_features(Database& database, const TrainingRecord& record);

/// Sorts the ids of each group, so that they do not reveal the order of the message's words. The
/// first metadata feature identifies the sender, and stays first.
void sort_features(Features& features);
/// Like `sort_features`. Returns malformed input unchanged.
std::string sort_serialized_features(std::string_view serialized);

/// Inserts `record` and its `features`, sorted, and sets `record.row_id`.
void add_record(Database& database, TrainingRecord& record, Features features);
/// Updates every field of `record` except its message digest, label and features.
void update_record(Database& database, const TrainingRecord& record);
void remove_record(Database& database, const TrainingRecord& record);

/// Encodes `features` in the stored format.
std::string serialize_features(const Features& features);
/// Returns whether `serialized` was well-formed.
bool deserialize_features(std::string_view serialized, Features& features);

}  // namespace chaff::store
