#pragma once

// Detects a table's header row and its label, text and category columns.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types/label.hpp"
#include "mail/table/records.hpp"

namespace chaff::table {

/// Columns are specified by name or by 1-based number. An empty string selects automatic detection.
struct TableOptions {
  std::string label_column;
  std::string text_column;
  std::vector<std::string> category_columns;
  std::string spam_label;
  std::string charset;
  std::optional<bool> has_header;
  bool needs_labels = false;
};

struct TableLayout {
  Dialect dialect{};
  std::size_t column_count = 0;
  std::size_t first_data_line = 0;
  std::optional<Record> header;
  /// True if the header has no recognized heading, so it may be a data row with a mistyped label.
  bool is_header_inferred = false;
  std::optional<std::size_t> label_column;
  std::optional<std::size_t> text_column;
  std::vector<std::size_t> category_columns;
};

/// If the layout is ambiguous, throws an `Error` that names `path`, the ambiguity, and the option
/// that resolves it.
TableLayout detect_layout(const std::string& path, std::string_view text,
                          const TableOptions& options);

/// Parses the default label values: "spam", "1" and "true", or "ham", "0" and "false".
std::optional<Label> parse_default_label(std::string_view cell);

/// Returns whether cells `a` and `b` are equal, ignoring letter case and number formatting.
bool is_same_value(std::string_view a, std::string_view b);

}  // namespace chaff::table
