#include "mail/message/selector.hpp"

#include "base/common/ascii.hpp"
#include "mail/message/html_tag.hpp"

namespace chaff::mail {
namespace {

constexpr std::size_t kMaxSelectorBytes = 256;
// Costs in budget units: matching one simple selector, and each byte that it examines.
constexpr std::size_t kSelectorMatchCost = 15;
constexpr std::size_t kSelectorByteCost = 4;

// A backslash escapes the next character, as in the class "sm\:block".
std::string consume_identifier(std::string_view& text) {
  std::string name;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char c = text[0];
    if (c == '\\' && text.size() > 1) {
      text.remove_prefix(1);
    } else if (!ascii::is_alnum(c) && c != '-' && c != '_' && ascii::is_ascii(c)) {
      break;
    }
    name += text[0];
  }
  return name;
}

bool consume_prefix(std::string_view& text, std::string_view prefix) {
  const bool has_prefix = ascii::istarts_with(text, prefix);
  if (has_prefix) text.remove_prefix(prefix.size());
  return has_prefix;
}

bool has_token(std::string_view token_list, std::string_view pattern) {
  while (!token_list.empty()) {
    if (consume_token(token_list) == pattern) return true;
  }
  return false;
}

bool matches_attribute_value(std::string_view actual, char match_operator,
                             std::string_view pattern) {
  switch (match_operator) {
    case 0: return true;
    case '~': return has_token(actual, pattern);
    case '^':
    case '|': return actual.starts_with(pattern);
    case '$': return actual.ends_with(pattern);
    case '*': return ascii::find(actual, pattern) != ascii::npos;
    default: return actual == pattern;
  }
}

}  // namespace

std::string_view consume_token(std::string_view& text) {
  text = ascii::trim(text);
  const std::string_view token =
      text.substr(0, ascii::skip_while(text, 0, [](char c) { return !ascii::is_space(c); }));
  text.remove_prefix(token.size());
  return token;
}

std::optional<Selector::SimpleSelector> Selector::consume_simple_selector(std::string_view& text) {
  using Kind = SimpleSelector::Kind;
  if (consume_prefix(text, "#")) return SimpleSelector{Kind::id, consume_identifier(text)};
  if (consume_prefix(text, ".")) return SimpleSelector{Kind::class_name, consume_identifier(text)};
  if (consume_prefix(text, ":root")) return SimpleSelector{Kind::name, "html"};
  if (consume_prefix(text, ":link")) return SimpleSelector{Kind::attribute, "href"};
  if (consume_prefix(text, ":first-child")) return SimpleSelector{Kind::sibling_position, "1"};
  if (consume_prefix(text, ":nth-child(")) {
    const std::string_view sibling_position = ascii::trim(ascii::consume_until(text, ')'));
    return ascii::parse_number<int>(sibling_position)
               ? std::optional(
                     SimpleSelector{Kind::sibling_position, std::string(sibling_position)})
               : std::nullopt;
  }
  if (consume_prefix(text, "[")) {
    std::string_view attribute_selector = ascii::trim(ascii::consume_until(text, ']'));
    SimpleSelector simple_selector{Kind::attribute, consume_identifier(attribute_selector)};
    simple_selector.match_operator = ascii::get_byte_or_nul(ascii::trim(attribute_selector), 0);
    ascii::consume_until(attribute_selector, '=');
    simple_selector.value = ascii::trim(attribute_selector);
    std::erase_if(simple_selector.value, [](char c) { return c == '"' || c == '\''; });
    return simple_selector;
  }
  if (!ascii::is_letter(ascii::get_byte_or_nul(text, 0))) return std::nullopt;
  return SimpleSelector{Kind::name, consume_identifier(text)};
}

std::optional<Selector> Selector::parse(std::string_view text) {
  text = ascii::trim(text);
  if (text.empty() || text.size() > kMaxSelectorBytes) return std::nullopt;
  Selector selector;
  selector.compounds_.emplace_back();
  while (!text.empty()) {
    const std::string_view gap = text.substr(0, text.find_first_not_of(" \t\r\n>+~"));
    if (!gap.empty())
      selector.compounds_.push_back({ascii::trim(gap).empty() ? ' ' : ascii::trim(gap)[0]});
    text.remove_prefix(gap.size());
    if (consume_prefix(text, "*")) continue;
    const bool is_negated = consume_prefix(text, ":not(");
    auto simple_selector = consume_simple_selector(text);
    if (!simple_selector || (is_negated && !consume_prefix(text, ")"))) return std::nullopt;
    simple_selector->is_negated = is_negated;
    selector.specificity_ += simple_selector->kind == SimpleSelector::Kind::id     ? 10'000U
                             : simple_selector->kind == SimpleSelector::Kind::name ? 1U
                                                                                   : 100U;
    selector.compounds_.back().simple_selectors.push_back(std::move(*simple_selector));
  }
  return selector;
}

std::string_view Selector::get_index_key() const {
  for (const SimpleSelector::Kind kind :
       {SimpleSelector::Kind::class_name, SimpleSelector::Kind::id}) {
    for (const SimpleSelector& simple_selector : compounds_.back().simple_selectors) {
      if (simple_selector.kind == kind && !simple_selector.is_negated) return simple_selector.text;
    }
  }
  return {};
}

bool Selector::matches_simple_selector(const SimpleSelector& simple_selector,
                                       const ElementNode& element) {
  switch (simple_selector.kind) {
    case SimpleSelector::Kind::name:
      return element.name == encode_element_name(simple_selector.text);
    case SimpleSelector::Kind::id: return element.id == simple_selector.text;
    case SimpleSelector::Kind::class_name: return has_token(element.classes, simple_selector.text);
    case SimpleSelector::Kind::sibling_position:
      return ascii::parse_number<std::uint32_t>(simple_selector.text) == element.sibling_position;
    case SimpleSelector::Kind::attribute: break;
  }
  thread_local Tag tag;
  if (element.markup.empty() || parse_markup(element.markup, tag) == 0) return false;
  const auto actual = tag.find_attribute(simple_selector.text);
  return actual &&
         matches_attribute_value(*actual, simple_selector.match_operator, simple_selector.value);
}

bool Selector::matches_element(std::span<const ElementNode> elements, std::uint32_t element_index,
                               WorkBudget& budget) const {
  return matches_compound(compounds_.size() - 1, elements, element_index, budget);
}

bool Selector::matches_compound(std::size_t compound_index, std::span<const ElementNode> elements,
                                std::uint32_t element_index, WorkBudget& budget) const {
  const auto& [combinator, simple_selectors] = compounds_[compound_index];
  for (const SimpleSelector& simple_selector : simple_selectors) {
    const ElementNode& node = elements[element_index];
    const std::size_t byte_count =
        simple_selector.kind == SimpleSelector::Kind::attribute    ? node.markup.size()
        : simple_selector.kind == SimpleSelector::Kind::class_name ? node.classes.size()
                                                                   : 0;
    if (!budget.try_consume(kSelectorMatchCost + byte_count * kSelectorByteCost) ||
        matches_simple_selector(simple_selector, node) == simple_selector.is_negated)
      return false;
  }
  if (compound_index == 0) return true;
  const auto relation = combinator == '+' || combinator == '~'
                            ? &ElementNode::previous_sibling_index
                            : &ElementNode::parent_index;
  for (std::uint32_t related_index = elements[element_index].*relation;
       related_index != 0 && budget.try_consume(kSelectorMatchCost);
       related_index = elements[related_index].*relation) {
    if (matches_compound(compound_index - 1, elements, related_index, budget)) return true;
    if (combinator == '+' || combinator == '>') break;
  }
  return false;
}

}  // namespace chaff::mail
