#include "mail/table/records.hpp"

#include <csv.h>

#include <algorithm>
#include <map>
#include <new>
#include <utility>

#include "base/common/ascii.hpp"

namespace chaff::table {
namespace {

constexpr std::size_t kMaxSampleRecords = 200;
constexpr std::size_t kMaxSampleBytes = std::size_t{4} << 20;

// Wraps libcsv. Input is parsed one line at a time, so that each record's line number is known.
class CsvParser {
 public:
  explicit CsvParser(Dialect dialect) : has_quoting_(dialect.has_quoting) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(dialect.separator));
    csv_set_term_func(&parser_, [](unsigned char c) -> int { return c == '\n' ? 1 : 0; });
    // Disables quoting: 0xFF never occurs in UTF-8.
    if (!has_quoting_) csv_set_quote(&parser_, 0xFF);
    // libcsv grows its buffer by this fixed increment, so a small value takes quadratic time on a
    // long cell.
    csv_set_blk_size(&parser_, std::size_t{1} << 20);
  }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  // Returns whether `line` completed a record, which is then stored in `record`.
  bool parse_line(std::string_view line, Record& record) {
    record_ = &record;
    is_record_complete_ = line.empty() && !is_record_open_;
    for (const std::string_view chunk : {line, std::string_view("\n")}) {
      if (csv_parse(&parser_, chunk.data(), chunk.size(), on_cell, on_record_end, this) !=
          chunk.size()) {
        throw std::bad_alloc();
      }
    }
    is_record_open_ = !is_record_complete_;
    return is_record_complete_;
  }

  [[nodiscard]] bool is_open() const { return is_record_open_; }

 private:
  static void on_cell(void* bytes, std::size_t size, void* context) {
    auto& self = *static_cast<CsvParser*>(context);
    std::string_view cell = ascii::trim({static_cast<const char*>(bytes), size});
    if (!self.has_quoting_ && cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"')) {
      self.record_->cells.push_back(unquote_cell(cell));
    } else {
      self.record_->cells.emplace_back(cell);
    }
  }

  static void on_record_end(int /*terminator*/, void* context) {
    static_cast<CsvParser*>(context)->is_record_complete_ = true;
  }

  // Removes spreadsheet-style quoting from `cell`. Returns it unchanged if its quotes are literal
  // text.
  static std::string unquote_cell(std::string_view cell) {
    std::string text;
    for (std::size_t index = 1; index + 1 < cell.size(); ++index) {
      if (cell[index] == '"') {
        ++index;
        if (index + 1 == cell.size() || cell[index] != '"') return std::string(cell);
      }
      text += cell[index];
    }
    return std::string(ascii::trim(text));
  }

  csv_parser parser_{};
  bool has_quoting_;
  Record* record_ = nullptr;
  bool is_record_complete_ = false;
  bool is_record_open_ = false;
};

DialectSample read_sample(std::string_view text, Dialect dialect) {
  DialectSample sample{dialect, {}};
  std::map<std::size_t, std::size_t> column_count_frequencies;
  for_each_record(text.substr(0, kMaxSampleBytes), dialect, [&](Record& record) {
    ++column_count_frequencies[record.cells.size()];
    sample.records.push_back(record);
    return sample.records.size() < kMaxSampleRecords;
  });
  std::size_t max_frequency = 0;
  for (const auto& [column_count, frequency] : column_count_frequencies) {
    if (frequency >= max_frequency)
      std::tie(max_frequency, sample.column_count) = std::pair(frequency, column_count);
  }
  return sample;
}

double compute_regularity(const DialectSample& sample) {
  const auto regular_count = std::ranges::count_if(sample.records, [&](const Record& record) {
    return record.cells.size() == sample.column_count && !record.has_open_quote;
  });
  return static_cast<double>(regular_count) / static_cast<double>(sample.records.size() + 1);
}

// Counts the records that do not have `sample.column_count` cells, ignoring title rows before the
// first record that does.
std::size_t count_irregular_records(std::string_view text, const DialectSample& sample) {
  std::size_t irregular_count = 0;
  bool has_regular_record = false;
  for_each_record(text, sample.dialect, [&](Record& record) {
    const bool is_regular = record.cells.size() == sample.column_count && !record.has_open_quote;
    has_regular_record = has_regular_record || is_regular;
    if (has_regular_record && !is_regular) ++irregular_count;
    return true;
  });
  return irregular_count;
}

// Enables quoting only if that makes the column counts more consistent.
DialectSample sample_tsv_dialect(std::string_view text) {
  DialectSample unquoted = read_sample(text, {'\t', false});
  DialectSample quoted = read_sample(text, {'\t', true});
  if (unquoted.column_count != quoted.column_count)
    return unquoted.column_count > quoted.column_count ? unquoted : quoted;
  const std::size_t irregular_count =
      unquoted.column_count > 1 ? count_irregular_records(text, unquoted) : 0;
  return irregular_count > 0 && count_irregular_records(text, quoted) == 0 ? quoted : unquoted;
}

}  // namespace

std::size_t Record::count_nonempty_cells() const {
  return cells.size() - static_cast<std::size_t>(std::ranges::count(cells, ""));
}

void for_each_record(std::string_view text, Dialect dialect,
                     const std::function<bool(Record&)>& visitor) {
  CsvParser parser(dialect);
  Record record;
  for (std::size_t line_number = 1; !text.empty(); ++line_number) {
    std::string_view line = ascii::strip_line_ending(ascii::consume_until(text, '\n'));
    if (!parser.is_open()) {
      // Concatenated files have a byte order mark at the start of each file.
      line = ascii::strip_prefix(line, ascii::kByteOrderMark);
      if (ascii::trim(line).empty()) continue;
      record.line_number = line_number;
      record.cells.clear();
    }
    if (parser.parse_line(line, record) && record.count_nonempty_cells() > 0 && !visitor(record))
      return;
  }
  record.has_open_quote = parser.is_open();
  if (record.has_open_quote) visitor(record);
}

std::vector<DialectSample> sample_dialects(std::string_view text) {
  std::vector<DialectSample> samples{sample_tsv_dialect(text)};
  for (const char separator : {',', ';', '|'}) {
    samples.push_back(read_sample(text, {separator, true}));
  }
  DialectSample single_column_sample = samples[1];
  std::erase_if(samples, [](const DialectSample& sample) { return sample.column_count < 2; });
  std::ranges::stable_sort(samples, std::greater{}, compute_regularity);
  if (samples.empty()) samples.push_back(std::move(single_column_sample));
  return samples;
}

}  // namespace chaff::table
