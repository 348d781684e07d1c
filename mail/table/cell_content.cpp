#include "mail/table/cell_content.hpp"

#include <unicode/uchar.h>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"

namespace chaff::table {
namespace {

// Shorter runs of letters occur within dates and numbers, as in "pm", "5th" and "1e9".
constexpr std::size_t kMinWordLetters = 3;

struct CellStatistics {
  std::size_t letter_count = 0;
  std::size_t word_count = 0;
  std::size_t number_count = 0;
  bool has_year_or_time = false;
};

CellStatistics compute_cell_statistics(std::string_view cell) {
  CellStatistics statistics;
  std::size_t run_length = 0;
  for (std::size_t offset = 0; offset < cell.size();) {
    if (const std::size_t end = ascii::skip_while(cell, offset, ascii::is_digit); end > offset) {
      const std::string_view digits = cell.substr(offset, end - offset);
      const bool is_year =
          digits.size() == 4 && (digits.starts_with("19") || digits.starts_with("20"));
      const bool is_time = digits.size() <= 2 && ascii::get_byte_or_nul(cell, end) == ':' &&
                           ascii::is_digit(ascii::get_byte_or_nul(cell, end + 1));
      statistics.has_year_or_time = statistics.has_year_or_time || is_year || is_time;
      ++statistics.number_count;
      run_length = 0;
      offset = end;
    } else if (u_isUAlphabetic(static_cast<UChar32>(utf8::read_code_point(cell, offset))) != 0) {
      ++statistics.letter_count;
      if (++run_length == kMinWordLetters) ++statistics.word_count;
    } else {
      run_length = 0;
    }
  }
  return statistics;
}

}  // namespace

bool is_text_cell(std::string_view cell) {
  if (cell.contains("://")) return true;
  const auto [letter_count, word_count, number_count, has_year_or_time] =
      compute_cell_statistics(cell);
  if (number_count == 0) return letter_count > 0;
  // Some scripts have no spaces between words, so only ASCII can be an identifier.
  const bool is_identifier =
      ascii::is_all_ascii(cell) && std::ranges::none_of(cell, ascii::is_space);
  // Counting words avoids a list of month and weekday names for each language.
  const bool is_date = has_year_or_time && word_count <= number_count;
  return word_count > 0 && !is_identifier && !is_date;
}

}  // namespace chaff::table
