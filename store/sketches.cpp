#include "store/sketches.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>
#include <string>

#include "store/checksum.hpp"

namespace chaff::store {
namespace {

// The flags, the timestamp and the two digests as 64-bit integers, the sender, and then the bins.
constexpr std::size_t kSketchHeaderBytes = 4 * sizeof(std::uint64_t) + sizeof(std::uint32_t);
constexpr std::size_t kSerializedSketchBytes = kSketchHeaderBytes + 2 * sizeof(Sketch::Bins);

VerifiedRecord parse_sketch_row(Database& database, const Query& row) {
  const auto serialized =
      verify_checksum(row.get_bytes(1), static_cast<std::uint64_t>(row.get_integer(0)));
  if (!serialized || serialized->size() != kSerializedSketchBytes)
    throw database.make_corruption_error(
        std::format("checksum mismatch in row {} of table sketches", row.get_integer(0)));
  BlobReader reader(*serialized);
  const auto flags = reader.read_integer<std::uint64_t>();
  VerifiedRecord record{static_cast<std::uint32_t>(row.get_integer(0)),
                        static_cast<Label>(flags & 1), (flags & 2) != 0,
                        reader.read_integer<std::int64_t>()};
  record.sketch.body_digest = reader.read_integer<std::uint64_t>();
  record.sketch.metadata_digest = reader.read_integer<std::uint64_t>();
  record.sketch.sender_id = reader.read_integer<std::uint32_t>();
  for (Sketch::Bins* bins : {&record.sketch.body, &record.sketch.metadata}) {
    for (std::uint16_t& bin : *bins) bin = reader.read_integer<std::uint16_t>();
  }
  return record;
}

}  // namespace

RangeTable get_sketch_keys_table(Database& database) {
  return {database,
          {2, "sketch_keys", "SELECT * FROM sketch_keys WHERE last_id >= ?",
           "REPLACE INTO sketch_keys VALUES (?, ?)", "DELETE FROM sketch_keys"}};
}

std::vector<VerifiedRecord> find_sketches(Database& database, std::span<const FeatureId> keys) {
  std::vector<VerifiedRecord> records;
  for (const auto [spam_row_id, ham_row_id] : get_sketch_keys_table(database).read(keys)) {
    for (const std::uint32_t row_id : {spam_row_id, ham_row_id}) {
      if (row_id == 0 || std::ranges::count(records, row_id, &VerifiedRecord::row_id) > 0) continue;
      Query row = database.query("SELECT * FROM sketches WHERE id = ?", row_id);
      if (!row.step())
        throw database.make_corruption_error(
            std::format("table sketches has no row for verified record {}", row_id));
      records.push_back(parse_sketch_row(database, row));
    }
  }
  return records;
}

std::vector<VerifiedRecord> read_all_sketches(Database& database) {
  std::vector<VerifiedRecord> records;
  for (Query row = database.query("SELECT * FROM sketches ORDER BY id"); row.step();)
    records.push_back(parse_sketch_row(database, row));
  return records;
}

void write_sketch(Database& database, const VerifiedRecord& record) {
  std::string serialized;
  append_integers<std::uint64_t>(
      serialized, std::array{static_cast<std::uint64_t>(record.label) |
                                 (record.applies_to_near_duplicates ? 2U : 0U),
                             static_cast<std::uint64_t>(record.timestamp),
                             record.sketch.body_digest, record.sketch.metadata_digest});
  append_integer(serialized, record.sketch.sender_id);
  append_integers<std::uint16_t>(serialized, record.sketch.body);
  append_integers<std::uint16_t>(serialized, record.sketch.metadata);
  append_checksum(serialized, record.row_id);
  database.run("REPLACE INTO sketches VALUES (?, ?)", record.row_id, Blob{serialized});
}

void remove_sketch(Database& database, std::int64_t row_id) {
  database.run("DELETE FROM sketches WHERE id = ?", row_id);
}

void clear_sketches(Database& database) { database.run("DELETE FROM sketches"); }

}  // namespace chaff::store
