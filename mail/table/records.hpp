#pragma once

// Parses delimited text into records of cells, without interpreting them.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace chaff::table {

struct Dialect {
  char separator;
  /// Whether a quoted cell can contain separators and line endings. Spreadsheets quote cells in
  /// TSV; scripts do not.
  bool has_quoting;
};

struct Record {
  std::size_t line_number = 0;  // The record's first line, 1-based.
  std::vector<std::string> cells;
  bool has_open_quote = false;

  [[nodiscard]] std::size_t count_nonempty_cells() const;
};

/// Calls `visitor` for each non-empty record, until it returns false.
void for_each_record(std::string_view text, Dialect dialect,
                     const std::function<bool(Record&)>& visitor);

/// A dialect, and the first records parsed with it.
struct DialectSample {
  Dialect dialect;
  std::vector<Record> records;
  std::size_t column_count = 0;  // The most frequent number of cells in a record.
};

/// Returns the candidate dialects for `text`, the most regular first. The result is never empty.
std::vector<DialectSample> sample_dialects(std::string_view text);

}  // namespace chaff::table
