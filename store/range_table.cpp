#include "store/range_table.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <limits>
#include <optional>

#include "store/checksum.hpp"
#include "store/hash_sort.hpp"

namespace chaff::store {
namespace {

constexpr std::size_t kEntryBytes = 12;
// Four new rows fill most of a page, and leave space for entries added before the next refit.
constexpr std::size_t kEntriesPerRow = 75;
constexpr std::int64_t kMaxFeatureId = std::numeric_limits<FeatureId>::max();

std::uint64_t compute_checksum_seed(const RangeTable::Statements& statements,
                                    std::int64_t last_id) {
  return statements.table_id << 32 ^ static_cast<std::uint64_t>(last_id);
}

FeatureCounts load_entry(std::string_view bytes, std::size_t index) {
  const char* entry_bytes = bytes.data() + index * kEntryBytes;
  return {
      load_integer<FeatureId>(entry_bytes),
      {load_integer<std::uint32_t>(entry_bytes + 4), load_integer<std::uint32_t>(entry_bytes + 8)}};
}

// Returns sorted keys with an id in the high 32 bits and its index in the low 32 bits.
std::vector<std::uint64_t> sort_ids_with_positions(std::span<const FeatureId> ids) {
  std::vector<std::uint64_t> keys(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) keys[i] = std::uint64_t{ids[i]} << 32 | i;
  return sort_by_hash<std::uint64_t>(keys);
}

}  // namespace

void append_entry(std::string& bytes, const FeatureCounts& entry) {
  append_integers<std::uint32_t>(bytes, std::array{entry.id, entry.counts.spam, entry.counts.ham});
}

void deserialize_entries(std::string_view bytes, std::vector<FeatureCounts>& entries) {
  entries.resize(bytes.size() / kEntryBytes);
  for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = load_entry(bytes, i);
}

std::vector<FeatureCounts> apply_overrides(std::span<const FeatureCounts> entries,
                                           std::span<const FeatureCounts> overrides) {
  std::vector<FeatureCounts> merged;
  merged.reserve(entries.size() + overrides.size());
  std::ranges::set_union(overrides, entries, std::back_inserter(merged), {}, &FeatureCounts::id,
                         &FeatureCounts::id);
  return merged;
}

// The entries with ids from `first_id` to `last_id`.
struct RangeTable::Row {
  std::int64_t first_id = 0;
  std::int64_t last_id = kMaxFeatureId;
  std::string_view bytes;

  [[nodiscard]] std::size_t size() const { return bytes.size() / kEntryBytes; }

  FeatureCounts operator[](std::size_t index) const { return load_entry(bytes, index); }

  [[nodiscard]] Counts find(FeatureId id) const {
    if (size() == 0) return {};
    std::size_t low_index = 0;
    for (std::size_t range_size = size(); range_size > 1; range_size -= range_size / 2) {
      low_index += (*this)[low_index + range_size / 2].id <= id ? range_size / 2 : 0;
    }
    return (*this)[low_index].id == id ? (*this)[low_index].counts : Counts{};
  }
};

CorruptionError RangeTable::make_row_error(std::int64_t id, std::string_view cause) const {
  return database_.make_corruption_error(
      std::format("the row of table {} for id {} {}", sql_.table_name, id, cause));
}

// Reads the next row of `rows`, whose range must contain `id`.
RangeTable::Row RangeTable::read_row_containing(Query& rows, std::int64_t id) const {
  const bool has_checksums = database_.has_checksums();
  const bool has_row = rows.step();
  if (!has_row && !has_checksums) return {id};
  if (!has_row) throw make_row_error(id, "is missing");
  Row row{id, rows.get_integer(0), rows.get_bytes(1)};
  if (has_checksums) {
    const auto bytes = verify_checksum(row.bytes, compute_checksum_seed(sql_, row.last_id));
    if (!bytes || bytes->size() < sizeof(FeatureId))
      throw make_row_error(id, "has a checksum mismatch");
    row.first_id = load_integer<FeatureId>(bytes->data());
    row.bytes = bytes->substr(sizeof(FeatureId));
  }
  if (row.bytes.size() % kEntryBytes != 0) throw make_row_error(id, "is truncated");
  if (id < row.first_id || id > row.last_id) throw make_row_error(id, "is out of order");
  return row;
}

std::vector<Counts> RangeTable::read(std::span<const FeatureId> ids,
                                     std::span<const FeatureCounts> overrides) const {
  // Sorting by id reads each row and page once, so a small page cache suffices.
  std::vector<Counts> counts(ids.size());
  std::optional<Query> query;
  Row row{.last_id = -1};
  for (const std::uint64_t id_and_position : sort_ids_with_positions(ids)) {
    const auto id = static_cast<FeatureId>(id_and_position >> 32);
    Counts& value = counts[static_cast<std::uint32_t>(id_and_position)];
    while (!overrides.empty() && overrides.front().id < id) overrides = overrides.subspan(1);
    if (!overrides.empty() && overrides.front().id == id) {
      value = overrides.front().counts;
      continue;
    }
    if (id > row.last_id) {
      query.reset();
      row = read_row_containing(query.emplace(database_.query(sql_.select_from, id)), id);
    }
    value = row.find(id);
  }
  return counts;
}

void RangeTable::read_all(const EntryVisitor& visitor) const {
  std::vector<FeatureCounts> entries;
  Query query = database_.query(sql_.select_from, 0);
  for (std::int64_t id = 0; id <= kMaxFeatureId;) {
    const Row row = read_row_containing(query, id);
    deserialize_entries(row.bytes, entries);
    if (!entries.empty() && (entries.front().id < id || entries.back().id > row.last_id))
      throw make_row_error(id, "has an entry outside its range");
    visitor(entries);
    id = row.last_id + 1;
  }
}

void RangeTable::update(std::span<const FeatureCounts> entries) const {
  std::vector<FeatureCounts> old_entries;
  const auto read_old_entries = [&](FeatureId id) {
    Query query = database_.query(sql_.select_from, id);
    const Row row = read_row_containing(query, id);
    deserialize_entries(row.bytes, old_entries);
    return Row{row.first_id, row.last_id};
  };
  while (!entries.empty()) {
    const Row range = read_old_entries(entries.front().id);
    const auto end =
        std::ranges::find_if(entries, [&](auto& entry) { return entry.id > range.last_id; });
    std::vector<FeatureCounts> merged = apply_overrides(old_entries, {entries.begin(), end});
    std::erase_if(merged, [](const FeatureCounts& entry) { return entry.counts == Counts{}; });
    if (merged != old_entries) write_rows(merged, range.first_id, range.last_id);
    entries = {end, entries.end()};
  }
}

void RangeTable::replace(std::span<const FeatureCounts> entries) const {
  database_.run(sql_.clear);
  write_rows(entries, 0, kMaxFeatureId);
}

// Writes `entries` as rows of about `kEntriesPerRow` entries, which together cover the ids from
// `first_id` to `last_id`.
void RangeTable::write_rows(std::span<const FeatureCounts> entries, std::int64_t first_id,
                            std::int64_t last_id) const {
  std::string bytes;
  append_integer(bytes, static_cast<FeatureId>(first_id));
  const auto write_row = [&](std::int64_t row_last_id) {
    append_checksum(bytes, compute_checksum_seed(sql_, row_last_id));
    database_.run(sql_.replace, row_last_id, Blob{bytes});
    bytes.clear();
    append_integer(bytes, static_cast<FeatureId>(row_last_id + 1));
  };
  std::size_t remaining_count = entries.size();
  for (const FeatureCounts& entry : entries) {
    if (entry.counts != Counts{}) append_entry(bytes, entry);
    if (--remaining_count >= kEntriesPerRow / 2 && bytes.size() > kEntriesPerRow * kEntryBytes)
      write_row(entry.id);
  }
  write_row(last_id);
}

}  // namespace chaff::store
