#include "mail/table/table.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <format>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "mail/mailbox/text_file.hpp"

namespace chaff::table {
namespace {

constexpr std::size_t kMaxQuotedValueBytes = 40;

class RowReader {
 public:
  RowReader(const std::string& path, const TableOptions& options, TableLayout layout)
      : path_(path), options_(options), layout_(std::move(layout)) {
    for (const std::size_t column : layout_.category_columns) {
      const bool has_heading = layout_.header && column < layout_.header->cells.size();
      categories_.push_back(
          {has_heading ? layout_.header->cells[column] : std::to_string(column + 1), {}});
    }
  }

  void read(const Record& record, mailbox::Receiver& receiver) {
    item_name_ = std::format("{}:{}", path_, record.line_number);
    if (record.has_open_quote) throw_row_error(record, "unterminated quoted cell");
    if (layout_.header && record.cells == layout_.header->cells) {
      if (layout_.is_header_inferred)
        receiver.on_skipped(item_name_, "a header, since it has no label");
      return;
    }
    if (record.line_number < layout_.first_data_line)
      return receiver.on_skipped(item_name_, "a title row");
    const auto first_extra_cell =
        record.cells.begin() +
        static_cast<std::ptrdiff_t>(std::min(layout_.column_count, record.cells.size()));
    if (std::any_of(first_extra_cell, record.cells.end(),
                    [](auto& cell) { return !cell.empty(); })) {
      throw_column_count_error(record);
    }
    mailbox::Item item{.name = item_name_, .kind = mailbox::ItemKind::row};
    if (layout_.text_column) item.bytes = get_cell(record, *layout_.text_column);
    for (std::size_t i = 0; i < categories_.size(); ++i) {
      categories_[i].value = get_cell(record, layout_.category_columns[i]);
    }
    item.categories = categories_;
    if (options_.needs_labels && layout_.label_column) {
      item.label = parse_row_label(record, get_cell(record, *layout_.label_column));
    }
    item.duplicate_index = occurrence_counts_[compute_item_digest(item)]++;
    for (const std::string& cell : record.cells) item.stored_bytes += cell.size() + 1;
    receiver.on_item(item);
  }

 private:
  [[noreturn]] void throw_row_error(const Record& record, std::string_view reason) const {
    throw mailbox::make_line_error(path_, record.line_number, reason);
  }

  [[noreturn]] void throw_column_count_error(const Record& record) const {
    throw_row_error(record,
                    std::format("has {} cells where the table has {}; is a cell not quoted?",
                                record.cells.size(), layout_.column_count));
  }

  [[nodiscard]] const std::string& get_cell(const Record& record, std::size_t column) const {
    if (column >= record.cells.size()) throw_column_count_error(record);
    return record.cells[column];
  }

  Label parse_row_label(const Record& record, const std::string& value) {
    if (value.empty()) throw_row_error(record, "has no label");
    const std::string_view truncated_value = utf8::truncate_to_bytes(value, kMaxQuotedValueBytes);
    if (options_.spam_label.empty()) {
      if (const auto label = parse_default_label(value)) return *label;
      throw_row_error(
          record, std::format("the label \"{}\" is not spam, ham, 1 or 0; name the positive class "
                              "with --spam-label",
                              truncated_value));
    }
    if (is_same_value(value, options_.spam_label)) return Label::spam;
    // A third value is more likely a typo, in the table or in --spam-label, than a second ham
    // label.
    if (ham_label_.empty()) ham_label_ = value;
    if (is_same_value(value, ham_label_)) return Label::ham;
    throw_row_error(
        record,
        std::format(
            R"(the label "{}" is a third distinct value; expected --spam-label "{}" or the ham label "{}")",
            truncated_value, options_.spam_label,
            utf8::truncate_to_bytes(ham_label_, kMaxQuotedValueBytes)));
  }

  const std::string& path_;
  const TableOptions& options_;
  TableLayout layout_;
  std::string item_name_;
  std::string ham_label_;
  std::vector<Category> categories_;
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> occurrence_counts_;
};

}  // namespace

void read_table(const std::string& path, const TableOptions& options, mailbox::Receiver& receiver) {
  const std::string text = mailbox::read_text_file(path, options.charset);
  if (const std::size_t invalid_offset = std::min(utf8::find_invalid_byte(text), text.find('\0'));
      invalid_offset != ascii::npos) {
    const auto preceding_line_count =
        std::ranges::count(std::string_view(text).substr(0, invalid_offset), '\n');
    throw mailbox::make_line_error(
        path, static_cast<std::size_t>(preceding_line_count) + 1,
        "is not UTF-8 text; give its charset, as in --charset windows-1252");
  }
  TableLayout layout = detect_layout(path, text, options);
  const Dialect dialect = layout.dialect;
  RowReader row_reader(path, options, std::move(layout));
  for_each_record(text, dialect, [&](const Record& record) {
    row_reader.read(record, receiver);
    return true;
  });
}

}  // namespace chaff::table
