#pragma once

// A table that maps 32-bit ids to a number for each class. Each row holds a range of ids, which
// makes loading or replacing the table many times faster than with one row per id, and a single
// lookup no slower. A row stores its range and a checksum, so a lookup either returns the correct
// value or throws `CorruptionError`.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/types/counts.hpp"
#include "store/sqlite.hpp"

namespace chaff::store {

using EntryVisitor = std::function<void(std::span<const FeatureCounts>)>;

/// An entry is stored as three 32-bit integers: its id, its spam count and its ham count.
void append_entry(std::string& bytes, const FeatureCounts& entry);
void deserialize_entries(std::string_view bytes, std::vector<FeatureCounts>& entries);

/// Merges `overrides` into `entries`. Both must be sorted by id, and so is the result.
std::vector<FeatureCounts> apply_overrides(std::span<const FeatureCounts> entries,
                                           std::span<const FeatureCounts> overrides);

/// All `entries` arguments must be sorted by id. An entry with zero counts is equivalent to no
/// entry.
class RangeTable {
 public:
  struct Statements {
    std::uint64_t table_id;  // Unique among range tables.
    // String literals:
    const char* table_name;
    const char* select_from;
    const char* replace;
    const char* clear;
  };

  RangeTable(Database& database, const Statements& sql) : database_(database), sql_(sql) {}

  /// Returns the values of `ids`, in the same order. Values in `overrides` take precedence.
  [[nodiscard]] std::vector<Counts> read(std::span<const FeatureId> ids,
                                         std::span<const FeatureCounts> overrides = {}) const;
  /// Calls `visitor` with all entries, in batches, in ascending order of id.
  void read_all(const EntryVisitor& visitor) const;
  void update(std::span<const FeatureCounts> entries) const;
  /// Replaces the table's contents with `entries`.
  void replace(std::span<const FeatureCounts> entries) const;

 private:
  struct Row;

  [[nodiscard]] CorruptionError make_row_error(std::int64_t id, std::string_view cause) const;
  [[nodiscard]] Row read_row_containing(Query& rows, std::int64_t id) const;
  void write_rows(std::span<const FeatureCounts> entries, std::int64_t first_id,
                  std::int64_t last_id) const;

  Database& database_;
  Statements sql_;
};

}  // namespace chaff::store
