#include "store/counts.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include "store/checksum.hpp"

namespace chaff::store {
namespace {

// For a reader that is more revisions behind than this, reloading all counts is faster.
constexpr std::int64_t kMaxChangeLogRows = 64;
constexpr std::size_t kMaxChangeFeatures = 30'000;
// The features of about ten messages. Every run of the delivery hook reads all overrides.
constexpr std::size_t kMaxOverrides = 4000;
constexpr std::int64_t kOverridesRowId = -1;

void record_change(Database& database, std::span<const FeatureCounts> entries,
                   std::int64_t revision) {
  if (entries.size() > kMaxChangeFeatures) return database.run("DELETE FROM changes");
  std::string serialized_ids;
  for (const FeatureCounts& entry : entries) append_integer(serialized_ids, entry.id);
  append_checksum(serialized_ids, static_cast<std::uint64_t>(revision));
  database.run("INSERT INTO changes VALUES (NULL, ?, ?)", revision, Blob{serialized_ids});
  database.run("DELETE FROM changes WHERE id <= ?", database.get_last_row_id() - kMaxChangeLogRows);
}

RangeTable get_counts_table(Database& database) {
  return {database,
          {1, "counts", "SELECT * FROM counts WHERE last_id >= ?",
           "REPLACE INTO counts VALUES (?, ?)", "DELETE FROM counts"}};
}

std::vector<FeatureCounts> read_overrides(Database& database) {
  if (!database.has_checksums()) return {};
  Query row = database.query("SELECT * FROM counts WHERE last_id >= ?", kOverridesRowId);
  const bool has_row = row.step() && row.get_integer(0) == kOverridesRowId;
  const auto bytes = has_row ? verify_checksum(row.get_bytes(1), 0) : std::nullopt;
  if (!bytes)
    throw database.make_corruption_error(
        "the override row of table counts is missing or has a checksum mismatch");
  std::vector<FeatureCounts> overrides;
  deserialize_entries(*bytes, overrides);
  return overrides;
}

void write_overrides(Database& database, std::span<const FeatureCounts> overrides) {
  std::string bytes;
  for (const FeatureCounts& entry : overrides) append_entry(bytes, entry);
  append_checksum(bytes, 0);
  database.run("REPLACE INTO counts VALUES (?, ?)", kOverridesRowId, Blob{bytes});
}

}  // namespace

std::vector<Counts> read_counts(Database& database, std::span<const FeatureId> ids) {
  return get_counts_table(database).read(ids, read_overrides(database));
}

void read_all_counts(Database& database, const EntryVisitor& visitor) {
  const std::vector<FeatureCounts> overrides = read_overrides(database);
  if (overrides.empty()) return get_counts_table(database).read_all(visitor);
  std::span<const FeatureCounts> remaining_overrides = overrides;
  const auto visit_merged = [&](std::span<const FeatureCounts> entries, FeatureId last_id) {
    const auto end = std::ranges::upper_bound(remaining_overrides, last_id, {}, &FeatureCounts::id);
    std::vector<FeatureCounts> merged =
        apply_overrides(entries, {remaining_overrides.begin(), end});
    remaining_overrides = {end, remaining_overrides.end()};
    std::erase_if(merged, [](const FeatureCounts& entry) { return entry.counts == Counts{}; });
    visitor(merged);
  };
  get_counts_table(database).read_all([&](std::span<const FeatureCounts> entries) {
    if (!entries.empty()) visit_merged(entries, entries.back().id);
  });
  visit_merged({}, std::numeric_limits<FeatureId>::max());
}

void update_counts(Database& database, std::span<const FeatureCounts> entries,
                   std::int64_t revision) {
  record_change(database, entries, revision);
  std::vector<FeatureCounts> overrides = apply_overrides(read_overrides(database), entries);
  if (overrides.size() > kMaxOverrides)
    get_counts_table(database).update(std::exchange(overrides, {}));
  write_overrides(database, overrides);
}

void replace_counts(Database& database, std::span<const FeatureCounts> entries) {
  database.run("DELETE FROM changes");
  get_counts_table(database).replace(entries);
  write_overrides(database, {});
}

std::optional<std::vector<FeatureId>> find_features_changed_since(Database& database,
                                                                  std::int64_t revision) {
  Query row = database.query(
      "SELECT features, revision FROM changes WHERE id >= (SELECT id FROM changes WHERE revision = "
      "?)",
      revision);
  if (!row.step()) return std::nullopt;
  std::string bytes;
  do {
    const auto change_bytes =
        verify_checksum(row.get_bytes(0), static_cast<std::uint64_t>(row.get_integer(1)));
    if (!change_bytes) return std::nullopt;
    bytes += *change_bytes;
  } while (row.step());
  std::vector<FeatureId> ids;
  load_integers(bytes, ids);
  return ids;
}

}  // namespace chaff::store
