#include "mail/message/html_cells.hpp"

#include <algorithm>
#include <string_view>

#include "base/common/ascii.hpp"

namespace chaff::mail {
namespace {

constexpr std::size_t kMaxJoinedRowBytes = 1024;
constexpr std::size_t kMaxFragmentCharacters = 5;

// Returns the style attribute of `tag` in lower case, without white space.
std::string get_compact_style(const Tag& tag) {
  std::string style = ascii::to_lower(tag.find_attribute("style").value_or(""));
  std::erase_if(style, ascii::is_space);
  return style;
}

bool is_gapless_table(const Tag& tag) {
  if (tag.find_attribute("width") || !tag.find_attribute("border").value_or("0").starts_with('0'))
    return false;
  const std::string style = get_compact_style(tag);
  return !style.contains("width") &&
         (tag.find_attribute("cellspacing").value_or("").starts_with('0') ||
          style.contains("border-collapse:collapse") || style.contains("border-spacing:0"));
}

bool is_gapless_cell(const Tag& tag, bool has_zero_cell_padding) {
  if (tag.find_attribute("width")) return false;
  const std::string style = get_compact_style(tag);
  if (style.contains("width") || style.contains("border")) return false;
  return style.contains("padding")
             ? (style + ';').contains("padding:0;") || (style + ';').contains("padding:0px;")
             : has_zero_cell_padding;
}

// Returns the concatenated lines of `row`, or an empty string unless they are fragments of words.
std::string join_fragments(std::string_view row) {
  const auto is_lowercase = [](char c) { return c >= 'a' && c <= 'z'; };
  std::string joined;
  std::size_t fragment_count = 0;
  std::size_t word_size = 0;
  while (!row.empty()) {
    const std::string_view fragment = ascii::trim(ascii::consume_until(row, '\n'));
    if (fragment.empty()) continue;
    const auto character_count = static_cast<std::size_t>(
        std::ranges::count_if(fragment, [](char c) { return (c & 0xC0) != 0x80; }));
    const bool starts_word = !joined.empty() && is_lowercase(joined.back()) &&
                             ascii::is_letter(fragment[0]) && !is_lowercase(fragment[0]);
    if (character_count > kMaxFragmentCharacters || starts_word ||
        std::ranges::any_of(fragment, ascii::is_digit))
      return {};
    // The tokenizer drops an overlong word, which would hide the fragments.
    constexpr std::size_t kMaxJoinedWordBytes = 48;
    word_size = fragment.contains("\u00A0") ? 0 : word_size + fragment.size();
    if (word_size > kMaxJoinedWordBytes) return {};
    joined += fragment;
    fragment_count += fragment == "\u00A0" ? 0U : 1U;
  }
  return fragment_count > 1 ? joined : std::string();
}

}  // namespace

bool CellJoiner::process_tag(const Tag& tag, Flow flow, std::string& text) {
  if (flow == Flow::cell) {
    if (is_row_gapless_ && !tag.is_end_tag) {
      is_row_gapless_ = text.size() - row_start_ <= kMaxJoinedRowBytes &&
                        is_gapless_cell(tag, has_zero_cell_padding_);
      ++cell_count_;
    }
    return false;
  }
  std::string joined;
  if (is_row_gapless_ && cell_count_ > 1 && text.size() - row_start_ <= kMaxJoinedRowBytes)
    joined = join_fragments(std::string_view(text).substr(row_start_));
  if (!joined.empty()) {
    // The padding keeps the caller's offsets into `text` valid.
    joined.insert(0, text.size() - row_start_ - joined.size(), '\n');
    text.replace(row_start_, joined.size(), joined);
  }
  if (flow == Flow::table) {
    is_table_gapless_ = !tag.is_end_tag && is_gapless_table(tag);
    has_zero_cell_padding_ =
        is_table_gapless_ && tag.find_attribute("cellpadding").value_or("").starts_with('0');
  }
  is_row_gapless_ = is_table_gapless_;
  row_start_ = text.size();
  cell_count_ = 0;
  return !joined.empty();
}

}  // namespace chaff::mail
