#include "store/training_set.hpp"

#include <algorithm>
#include <format>
#include <span>
#include <string_view>
#include <utility>

#include "store/hash_sort.hpp"
#include "store/serialization.hpp"

namespace chaff::store {
namespace {

constexpr std::size_t kIntegerBytes = sizeof(std::uint32_t);

}  // namespace

TrainingRecord parse_record_row(Database& database, const Query& row, const char* table_name,
                                int status_column) {
  row.verify_row(table_name);
  if (row.get_integer(2) != 0 && row.get_integer(2) != 1)
    throw database.make_corruption_error(
        std::format("training record {} has label {}: expected 0 or 1", row.get_integer(0),
                    row.get_integer(2)));
  return {row.get_integer(0),
          static_cast<std::uint64_t>(row.get_integer(1)),
          static_cast<Label>(row.get_integer(2)),
          {static_cast<std::uint32_t>(row.get_integer(3)),
           static_cast<std::uint32_t>(row.get_integer(4))},
          row.get_integer(5),
          static_cast<int>(row.get_integer(6)),
          static_cast<LabelStatus>(row.get_integer(status_column)),
          row.get_integer(status_column + 1)};
}

std::optional<TrainingRecord> find_record(Database& database, std::uint64_t message_digest) {
  Query row = database.query("SELECT * FROM ledger WHERE identity = ?",
                             static_cast<std::int64_t>(message_digest));
  if (!row.step()) return std::nullopt;
  return parse_record_row(database, row);
}

void for_each_record(Database& database,
                     const std::function<void(const TrainingRecord&)>& visitor) {
  for (Query row = database.query("SELECT * FROM ledger ORDER BY id"); row.step();) {
    visitor(parse_record_row(database, row));
  }
}

std::vector<TrainingRecord> read_all_records(Database& database) {
  std::vector<TrainingRecord> records;
  for_each_record(database, [&](const TrainingRecord& record) { records.push_back(record); });
  return records;
}

std::vector<TrainingRecord> read_newest_records(Database& database, Label label,
                                                std::int64_t max_count) {
  std::vector<TrainingRecord> records;
  for (Query row = database.query("SELECT * FROM ledger WHERE label = ? ORDER BY id DESC LIMIT ?",
                                  std::to_underlying(label), max_count);
       row.step();) {
    records.push_back(parse_record_row(database, row));
  }
  return records;
}

std::vector<std::uint64_t> read_suspected_mislabels(Database& database) {
  std::vector<std::uint64_t> message_digests;

  for (Query row = database.query("SELECT identity FROM ledger WHERE standing = ?",
                                  std::to_underlying(LabelStatus::suspected_mislabel));
       row.step();) {
    message_digests.push_back(static_cast<std::uint64_t>(row.get_integer(0)));
  }
  std::ranges::sort(message_digests);
  return message_digests;
}

void read_features(Database& database, const TrainingRecord& record, Features& features) {
  Query row = database.query("SELECT * FROM features WHERE id = ?", record.row_id);
  const bool has_row = row.step();
  if (has_row) row.verify_row("features");
  if (!has_row || !deserialize_features(row.get_bytes(1), features)) {
    throw database.make_corruption_error(
        std::format("row {} of table features is missing or malformed", record.row_id));
  }
}

std::string read_serialized_features(Database& database, const TrainingRecord& record) {
  Features features;
  read_features(database, record, features);
  return serialize_features(features);
}

void sort_features(Features& features) {
  std::span<FeatureId> remaining_ids = features.ids;
  for (const auto [group, size] : features.runs) {
    const std::span<FeatureId> ids =
        remaining_ids.first(size).subspan(group == Group::metadata && size > 0 ? 1 : 0);
    if (!std::ranges::is_sorted(ids)) std::ranges::copy(sort_by_hash<FeatureId>(ids), ids.begin());
    remaining_ids = remaining_ids.subspan(size);
  }
}

std::string sort_serialized_features(std::string_view serialized) {
  Features features;
  if (!deserialize_features(serialized, features)) return std::string(serialized);
  sort_features(features);
  return serialize_features(features);
}

void add_record(Database& database, TrainingRecord& record, Features features) {
  record.row_id = database.query_integer("SELECT max(id) FROM ledger") + 1;
  database.run(
      "INSERT INTO ledger VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, "
      "row_checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9))",
      record.row_id, static_cast<std::int64_t>(record.message_digest),
      std::to_underlying(record.label), record.weights.metadata, record.weights.body,
      record.timestamp, record.tokenizer_version, std::to_underlying(record.label_status),
      record.arrival_time);
  sort_features(features);
  database.run("INSERT INTO features VALUES (?1, ?2, row_checksum(?1, ?2))", record.row_id,
               Blob{serialize_features(features)});
}

void update_record(Database& database, const TrainingRecord& record) {
  database.run(
      "UPDATE ledger SET (envelope_weight, body_weight, time, tokenizer, standing, arrival, "
      "checksum) = (?4, ?5, ?6, ?7, ?8, ?9, row_checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)) "
      "WHERE id = ?1",
      record.row_id, static_cast<std::int64_t>(record.message_digest),
      std::to_underlying(record.label), record.weights.metadata, record.weights.body,
      record.timestamp, record.tokenizer_version, std::to_underlying(record.label_status),
      record.arrival_time);
}

void remove_record(Database& database, const TrainingRecord& record) {
  database.run("DELETE FROM ledger WHERE id = ?", record.row_id);
  database.run("DELETE FROM features WHERE id = ?", record.row_id);
}

// A sequence of 32-bit integers: the number of groups, each group and its size, and then all ids.
std::string serialize_features(const Features& features) {
  std::string serialized;
  serialized.reserve(kIntegerBytes * (1 + 2 * features.runs.size() + features.ids.size()));
  append_integer(serialized, static_cast<std::uint32_t>(features.runs.size()));
  for (const auto& [group, run_size] : features.runs) {
    append_integer(serialized, static_cast<std::uint32_t>(group));
    append_integer(serialized, run_size);
  }
  append_integers<FeatureId>(serialized, features.ids);
  return serialized;
}

bool deserialize_features(std::string_view serialized, Features& features) {
  if (serialized.size() < kIntegerBytes) return false;
  const std::size_t ids_offset =
      kIntegerBytes * (1 + std::size_t{2} * load_integer<std::uint32_t>(serialized.data()));
  if (serialized.size() < ids_offset) return false;
  features.runs.clear();
  std::size_t feature_count = 0;
  for (std::size_t offset = kIntegerBytes; offset < ids_offset; offset += 2 * kIntegerBytes) {
    features.runs.push_back({Group{load_integer<std::uint32_t>(&serialized[offset])},
                             load_integer<std::uint32_t>(&serialized[offset + kIntegerBytes])});
    feature_count += features.runs.back().size;
  }
  load_integers(serialized.substr(ids_offset), features.ids);
  return serialized.size() == ids_offset + kIntegerBytes * feature_count;
}

}  // namespace chaff::store
