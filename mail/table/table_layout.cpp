#include "mail/table/table_layout.hpp"

#include <unicode/unistr.h>

#include <array>
#include <exception>
#include <format>
#include <span>

#include "base/common/ascii.hpp"
#include "base/common/error.hpp"
#include "base/common/join.hpp"
#include "base/common/utf8.hpp"
#include "mail/table/cell_content.hpp"

namespace chaff::table {
namespace {

// The number of leading rows that are searched for the header, which may follow titles and
// comments.
constexpr std::size_t kMaxTitleRows = 20;
constexpr std::size_t kMaxColumnListBytes = 200;

constexpr auto kLabelHeadings =
    std::to_array<std::string_view>({"label", "class", "is_spam", "category", "target", "type"});
constexpr auto kTextHeadings =
    std::to_array<std::string_view>({"text", "content", "message", "body", "comment", "sms"});

std::optional<std::size_t> find_cell(const Record& record, std::string_view value) {
  const auto cell =
      std::ranges::find_if(record.cells, [&](auto& c) { return is_same_value(c, value); });
  if (cell == record.cells.end()) return std::nullopt;
  return static_cast<std::size_t>(cell - record.cells.begin());
}

std::optional<std::size_t> find_heading(const Record& record,
                                        std::span<const std::string_view> headings) {
  for (const std::string_view heading : headings) {
    if (const auto column = find_cell(record, heading)) return column;
  }
  return std::nullopt;
}

bool is_column_name(std::string_view column) {
  return !column.empty() && !ascii::parse_number<std::size_t>(column);
}

class LayoutDetector {
 public:
  LayoutDetector(const std::string& path, const DialectSample& sample, const TableOptions& options)
      : path_(path), rows_(sample.records), options_(options) {
    layout_.dialect = sample.dialect;
    layout_.column_count = sample.column_count;
    while (!rows_.empty() && is_title(rows_.front())) rows_ = rows_.subspan(1);
  }

  TableLayout detect() && {
    if (rows_.empty()) throw_layout_error("has no rows");
    if (options_.has_header != false) find_header_by_names();
    if (options_.has_header == true && !layout_.header) set_header_row(0);
    find_label_column();
    if (!options_.has_header && !layout_.header) find_header_by_labels();
    for (const std::string& column : options_.category_columns) {
      layout_.category_columns.push_back(resolve_column(column));
    }
    find_text_column();
    require_unambiguous_labels();
    layout_.first_data_line =
        layout_.header ? layout_.header->line_number + 1 : rows_.front().line_number;
    return std::move(layout_);
  }

 private:
  [[noreturn]] void throw_layout_error(std::string_view reason) const {
    throw Error(ErrorKind::invalid_data, std::format("{}: {}", path_, reason));
  }

  [[nodiscard]] bool is_label(std::string_view cell) const {
    return options_.spam_label.empty() ? parse_default_label(cell).has_value()
                                       : is_same_value(cell, options_.spam_label);
  }

  [[nodiscard]] bool has_label(const Record& row) const {
    return std::ranges::any_of(row.cells, [this](auto& cell) { return is_label(cell); });
  }

  [[nodiscard]] bool is_title(const Record& row) const {
    return layout_.column_count > 1 && row.count_nonempty_cells() < 2 && !has_label(row) &&
           rows_.size() > 1;
  }

  void set_header_row(std::size_t row_index) {
    layout_.header = rows_[row_index];
    layout_.column_count = std::max(layout_.column_count, rows_[row_index].cells.size());
    rows_ = rows_.subspan(row_index + 1);
  }

  void find_header_by_names() {
    std::vector<std::string> column_names = options_.category_columns;
    column_names.insert(column_names.end(), {options_.label_column, options_.text_column});
    std::erase_if(column_names, [](const std::string& column) { return !is_column_name(column); });
    for (std::size_t row_index = 0; row_index < std::min(rows_.size(), kMaxTitleRows);
         ++row_index) {
      const auto is_in_row = [&](auto& name) {
        return find_cell(rows_[row_index], name).has_value();
      };
      if (std::ranges::any_of(column_names, is_in_row)) return set_header_row(row_index);
      if (!column_names.empty()) continue;
      // "spam" and "ham" may be headings as well as labels.
      const bool is_data = has_label(rows_[row_index]) && !find_cell(rows_[row_index], "spam") &&
                           !find_cell(rows_[row_index], "ham");
      if (!is_data && find_heading(rows_[row_index], kTextHeadings))
        return set_header_row(row_index);
      if (has_label(rows_[row_index]) || rows_[row_index].cells.size() == layout_.column_count)
        return;
    }
    if (!column_names.empty())
      set_header_row(0);  // Lets `resolve_column` list the available columns.
  }

  // Treats the first row as the header if its label cell is not a valid label and differs from that
  // of every other row.
  void find_header_by_labels() {
    if (!layout_.label_column || rows_.size() < 2) return;
    const std::size_t column = *layout_.label_column;
    const auto get_label_cell = [column](const Record& row) {
      return column < row.cells.size() ? std::string_view(row.cells[column]) : "";
    };
    const std::string_view first_label = get_label_cell(rows_.front());
    const auto has_first_label = [&](const Record& row) {
      return is_same_value(get_label_cell(row), first_label);
    };
    if (!is_label(first_label) && !parse_default_label(first_label) &&
        std::ranges::none_of(rows_.subspan(1), has_first_label)) {
      set_header_row(0);
      layout_.is_header_inferred = true;
    }
  }

  [[nodiscard]] std::size_t resolve_column(const std::string& column) const {
    if (const auto column_number = ascii::parse_number<std::size_t>(column)) {
      if (*column_number >= 1 && *column_number <= layout_.column_count) return *column_number - 1;
      throw_layout_error(
          std::format("has no column {}: its columns are 1 to {}", column, layout_.column_count));
    }
    if (!layout_.header)
      throw_layout_error(std::format("has no header row to find column \"{}\" in", column));
    if (const auto found = find_cell(*layout_.header, column)) {
      const auto matches_column = [&](auto& cell) { return is_same_value(cell, column); };
      if (std::ranges::count_if(layout_.header->cells, matches_column) == 1) return *found;
      throw_layout_error(std::format("has several columns \"{}\"; give the number of one", column));
    }
    throw_layout_error(std::format("has no column \"{}\"; {}", column, describe_columns()));
  }

  // Lists the headings or, if there is no header, the cells of the first row.
  [[nodiscard]] std::string describe_columns() const {
    const Record& row = layout_.header ? *layout_.header : rows_.front();
    return std::format(
        "line {} has: {}", row.line_number,
        utf8::escape_for_terminal(join_strings(row.cells, ", "), kMaxColumnListBytes));
  }

  // With the default labels, at least half of the cells must be labels; with --spam-label, at least
  // one.
  [[nodiscard]] bool is_label_column(std::size_t column) const {
    const auto label_count = static_cast<std::size_t>(std::ranges::count_if(rows_, [&](auto& row) {
      return column < row.cells.size() && is_label(row.cells[column]);
    }));
    return label_count > 0 && (!options_.spam_label.empty() || label_count * 2 >= rows_.size());
  }

  [[nodiscard]] bool is_column_assigned(std::size_t column) const {
    const auto refers_to_column = [&](auto& column_option) {
      return !column_option.empty() && resolve_column(column_option) == column;
    };
    return refers_to_column(options_.text_column) ||
           std::ranges::any_of(options_.category_columns, refers_to_column);
  }

  void find_label_column() {
    if (!options_.label_column.empty()) {
      layout_.label_column = resolve_column(options_.label_column);
      return;
    }
    std::vector<std::size_t> candidate_columns;
    for (std::size_t column = 0; column < layout_.column_count; ++column) {
      if (layout_.column_count > 1 && !is_column_assigned(column) && is_label_column(column))
        candidate_columns.push_back(column);
    }
    const auto heading_column =
        layout_.header ? find_heading(*layout_.header, kLabelHeadings) : std::nullopt;
    if (candidate_columns.size() == 1) {
      layout_.label_column = candidate_columns.front();
    } else if (heading_column && !is_column_assigned(*heading_column)) {
      layout_.label_column = heading_column;
    } else if (options_.needs_labels) {
      throw_layout_error(
          "cannot detect the label column; specify --label-column, and --spam-label if "
          "they are not spam and ham or 1 and 0");
    }
  }

  // Under a heading such as "is_ham", 1 does not mean spam.
  void require_unambiguous_labels() const {
    if (!options_.needs_labels || !options_.spam_label.empty() || !layout_.header ||
        layout_.label_column >= layout_.header->cells.size())
      return;
    const std::string heading =
        ascii::to_lower(layout_.header->cells[layout_.label_column.value_or(0)]);
    const bool has_textual_labels = std::ranges::any_of(
        rows_, [](auto& row) { return find_cell(row, "spam") || find_cell(row, "ham"); });
    if (!has_textual_labels &&
        (heading.ends_with("ham") || heading.starts_with("not") || heading.starts_with("legit"))) {
      throw_layout_error(std::format(
          "cannot determine which value of column \"{}\" means spam; specify --spam-label",
          heading));
    }
  }

  void find_text_column() {
    if (!options_.text_column.empty()) {
      layout_.text_column = resolve_column(options_.text_column);
    } else if (layout_.category_columns.empty()) {
      layout_.text_column = find_text_column_by_heading();
      if (!layout_.text_column) layout_.text_column = find_sole_text_column();
    }
    if (layout_.text_column && layout_.text_column == layout_.label_column) {
      throw_layout_error(std::format("the label and the text cannot be the same column, {}",
                                     *layout_.text_column + 1));
    }
  }

  [[nodiscard]] std::ptrdiff_t count_cells(std::size_t column,
                                           bool (*predicate)(std::string_view)) const {
    return std::ranges::count_if(rows_, [&](const Record& row) {
      return column < row.cells.size() && predicate(row.cells[column]);
    });
  }

  // A heading is not sufficient: a column "message" may contain only identifiers.
  [[nodiscard]] std::optional<std::size_t> find_text_column_by_heading() const {
    if (!layout_.header) return std::nullopt;
    for (const std::string_view heading : kTextHeadings) {
      const auto column = find_cell(*layout_.header, heading);
      if (column && (rows_.empty() || count_cells(*column, is_text_cell) > 0)) return column;
    }
    return std::nullopt;
  }

  // Returns the only column in which most non-empty cells are text.
  [[nodiscard]] std::size_t find_sole_text_column() const {
    const auto is_nonempty = [](std::string_view cell) { return !cell.empty(); };
    std::vector<std::size_t> candidate_columns;
    for (std::size_t column = 0; column < layout_.column_count; ++column) {
      if (column != layout_.label_column &&
          count_cells(column, is_text_cell) * 2 > count_cells(column, is_nonempty))
        candidate_columns.push_back(column);
    }
    if (candidate_columns.size() == 1) return candidate_columns.front();
    throw_layout_error(
        std::format("{}; {}; specify --text-column",
                    candidate_columns.empty()
                        ? "no column contains text, only labels, numbers, dates or identifiers"
                        : "several columns contain text",
                    describe_columns()));
  }

  const std::string& path_;
  std::span<const Record> rows_;  // Excludes known title and header rows.
  const TableOptions& options_;
  TableLayout layout_;
};

}  // namespace

TableLayout detect_layout(const std::string& path, std::string_view text,
                          const TableOptions& options) {
  // "spam;Hello, you" has a consistent column count in two dialects, but only one of them yields
  // labels.
  std::exception_ptr first_error;
  for (const DialectSample& sample : sample_dialects(text)) {
    try {
      return LayoutDetector(path, sample, options).detect();
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  std::rethrow_exception(first_error);
}

std::optional<Label> parse_default_label(std::string_view cell) {
  for (const char* value : {"spam", "1", "true"}) {
    if (is_same_value(cell, value)) return Label::spam;
  }
  for (const char* value : {"ham", "0", "false"}) {
    if (is_same_value(cell, value)) return Label::ham;
  }
  return std::nullopt;
}

bool is_same_value(std::string_view a, std::string_view b) {
  if (ascii::iequals(a, b)) return true;
  const auto number = ascii::parse_number<double>(a);
  if (number) return number == ascii::parse_number<double>(b);
  return !ascii::is_all_ascii(b) &&
         icu::UnicodeString::fromUTF8(a).caseCompare(icu::UnicodeString::fromUTF8(b), 0) == 0;
}

}  // namespace chaff::table
