#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mail/message/css.hpp"
#include "mail/message/selector.hpp"
#include "mail/message/work_budget.hpp"

namespace chaff::mail {

/// Names and values of the custom properties, such as "--gap", of the open elements; the innermost
/// last.
using CssVariables = std::vector<std::pair<std::string, std::string>>;

/// The rules of a document's style elements.
class StyleSheet {
 public:
  /// The sender controls the product of rule count and element count, so both consume `budget`.
  explicit StyleSheet(WorkBudget& budget) : budget_(budget) {}

  /// `media` is the style element's attribute of that name.
  void add_css(std::string_view css, std::string_view media);
  [[nodiscard]] bool empty() const { return rules_.empty(); }

  /// Applies to `style`, in cascade order, the rules that match the last of `elements` and the
  /// declarations in `inline_style`. Appends the custom properties that they define to `variables`.
  void apply_rules(std::span<const ElementNode> elements, std::string_view inline_style,
                   CssVariables& variables, ElementStyle& style);

 private:
  /// The screens on which a media query matches.
  enum class MediaMatch : std::uint8_t { none, some, all };

  struct Rule {
    Selector selector;
    std::size_t precedence = 0;  // By specificity, and then by source order.
    std::string normal_declarations;
    std::string important_declarations;
  };

  static MediaMatch evaluate_media_queries(std::string_view media);
  void add_block(std::string_view css, MediaMatch media_match, int depth);
  void add_rules(std::string_view selectors, std::string_view declarations, MediaMatch media_match);
  void find_matching_rules(std::span<const ElementNode> elements);
  bool try_consume_budget(std::size_t step_count);

  /// Keyed by `Selector::get_index_key`.
  std::map<std::string, std::vector<Rule>, std::less<>> rules_;
  std::size_t rule_count_ = 0;
  WorkBudget& budget_;
  std::vector<const Rule*> matched_rules_;
};

}  // namespace chaff::mail
