#pragma once

// CSS selectors whose match is static. State-dependent ones, such as "a:hover", are not parsed.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mail/message/html_elements.hpp"
#include "mail/message/work_budget.hpp"

namespace chaff::mail {

/// The element data that selectors match against. Elements are indexed in document order, from 1.
struct ElementNode {
  ElementName name{};
  std::string_view id;
  std::string_view classes;
  std::string_view markup;  // Its start tag.
  std::uint32_t parent_index = 0;
  std::uint32_t previous_sibling_index = 0;
  std::uint32_t sibling_position = 1;  // 1-based, as in :nth-child().
};

class Selector {
 public:
  static std::optional<Selector> parse(std::string_view text);

  /// `elements` holds a placeholder at index 0, followed by the document's elements up to
  /// `element_index`.
  bool matches_element(std::span<const ElementNode> elements, std::uint32_t element_index,
                       WorkBudget& budget) const;

  [[nodiscard]] std::size_t get_specificity() const { return specificity_; }
  /// Returns a class, or else the id, that a matching element must have; empty if there is none.
  [[nodiscard]] std::string_view get_index_key() const;

 private:
  struct SimpleSelector {
    enum class Kind : std::uint8_t { name, id, class_name, attribute, sibling_position };

    Kind kind{};
    std::string text;
    /// For an attribute selector: the character before "=", or "=" itself, or 0 to test only for
    /// presence.
    char match_operator = 0;
    std::string value;
    bool is_negated = false;
  };

  struct CompoundSelector {
    char combinator = ' ';  // Relation to the previous compound: " ", ">", "+" or "~".
    std::vector<SimpleSelector> simple_selectors;
  };

  static std::optional<SimpleSelector> consume_simple_selector(std::string_view& text);
  static bool matches_simple_selector(const SimpleSelector& simple_selector,
                                      const ElementNode& element);
  bool matches_compound(std::size_t compound_index, std::span<const ElementNode> elements,
                        std::uint32_t element_index, WorkBudget& budget) const;

  std::vector<CompoundSelector> compounds_;  // The outermost first.
  std::size_t specificity_ = 0;
};

/// Consumes and returns the first whitespace-delimited token of `text`.
std::string_view consume_token(std::string_view& text);

}  // namespace chaff::mail
