#pragma once

#include <cstddef>
#include <string>

#include "mail/message/html_elements.hpp"
#include "mail/message/html_tag.hpp"

namespace chaff::mail {

/// Joins the fragments of a word that is split across table cells with no gap between them.
class CellJoiner {
 public:
  /// Processes the start or end `tag` of a table, row or cell. `text` is the visible text so far,
  /// with a line break between cells; its size does not change. Returns whether a row was joined.
  bool process_tag(const Tag& tag, Flow flow, std::string& text);

 private:
  bool is_table_gapless_ = false;
  bool has_zero_cell_padding_ = false;
  bool is_row_gapless_ = false;
  std::size_t row_start_ = 0;
  std::size_t cell_count_ = 0;
};

}  // namespace chaff::mail
