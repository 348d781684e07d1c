#include "mail/message/style_sheet.hpp"

#include "base/common/ascii.hpp"

namespace chaff::mail {
namespace {

using ascii::npos;

constexpr std::size_t kMaxRules = 10'000;
constexpr int kMaxBlockDepth = 4;
constexpr std::size_t kMaxVariables = 500;
constexpr std::size_t kMaxVariableBytes = 200;
constexpr float kMinScreenWidthPixels = 320;
constexpr float kMaxScreenWidthPixels = 4000;

// Consumes a block from `css`, which starts just after the opening brace.
std::string_view consume_block(std::string_view& css) {
  std::size_t end = 0;
  for (int depth = 1; end < css.size(); ++end) {
    if (css[end] == '{') ++depth;
    if (css[end] == '}' && --depth == 0) break;
  }
  const std::string_view block = css.substr(0, end);
  css.remove_prefix(std::min(end + 1, css.size()));
  return block;
}

template <typename Visitor>
void for_each_rule(std::string_view css, Visitor visitor) {
  while (css.contains('{')) {
    const std::string_view prelude = ascii::consume_until(css, '{');
    visitor(ascii::strip_prefix(ascii::trim(prelude.substr(prelude.rfind(';') + 1)), "<!--"),
            consume_block(css));
  }
}

template <typename Visitor>
void for_each_declaration(std::string_view declarations, Visitor visitor) {
  while (!declarations.empty()) {
    std::string_view value = ascii::consume_until(declarations, ';');
    const std::string_view name = ascii::trim(ascii::consume_until(value, ':'));
    visitor(name, value);
  }
}

enum class Priority : std::uint8_t { normal, important };

Priority parse_priority(std::string_view value) {
  return value.contains('!') ? Priority::important : Priority::normal;
}

std::string_view strip_priority(std::string_view value) {
  return ascii::trim(ascii::consume_until(value, '!'));
}

// Resolves only a `value` that consists entirely of "var(--name, fallback)".
std::string_view resolve_variable(std::string_view value, const CssVariables& variables) {
  for (int depth = 0;
       depth < kMaxBlockDepth && ascii::istarts_with(value, "var(") && value.ends_with(')');
       ++depth) {
    value = value.substr(4, value.size() - 5);
    const std::string_view name = ascii::trim(ascii::consume_until(value, ','));
    const auto definition = std::find_if(variables.rbegin(), variables.rend(),
                                         [&](auto& variable) { return variable.first == name; });
    value =
        definition != variables.rend() ? std::string_view(definition->second) : ascii::trim(value);
  }
  return value;
}

// `condition` has the form "min-width: 0)".
bool matches_all_screens(std::string_view condition) {
  const std::string_view feature = ascii::trim(ascii::consume_until(condition, ':'));
  const auto width = parse_length_pixels(condition, kDefaultFontPixels, 0);
  if (!width) return false;
  return feature == "min-width" ? *width <= kMinScreenWidthPixels
                                : feature == "max-width" && *width >= kMaxScreenWidthPixels;
}

}  // namespace

StyleSheet::MediaMatch StyleSheet::evaluate_media_queries(std::string_view media) {
  const std::string text = ascii::to_lower(ascii::trim(media));
  MediaMatch best_match = text.empty() ? MediaMatch::all : MediaMatch::none;
  for (std::string_view queries = text; !queries.empty();) {
    std::string_view query = ascii::consume_until(queries, ',');
    std::string_view media_tokens = ascii::consume_until(query, '(');
    std::string_view type = consume_token(media_tokens);
    const bool is_negated = type == "not";
    if (is_negated || type == "only") type = consume_token(media_tokens);
    const bool is_screen = type.empty() || type == "screen" || type == "all";
    bool always_matches = !is_negated || query.empty();
    if (is_screen == is_negated && (query.empty() || !is_negated)) continue;
    while (!query.empty())
      always_matches = matches_all_screens(ascii::consume_until(query, '(')) && always_matches;
    best_match = std::max(best_match, always_matches ? MediaMatch::all : MediaMatch::some);
  }
  return best_match;
}

void StyleSheet::add_css(std::string_view css, std::string_view media) {
  add_block(normalize_css(css), evaluate_media_queries(media), 0);
}

void StyleSheet::add_block(std::string_view css, MediaMatch media_match, int depth) {
  if (media_match == MediaMatch::none || depth > kMaxBlockDepth) return;
  for_each_rule(css, [&](std::string_view prelude, std::string_view block) {
    if (!prelude.starts_with('@')) return add_rules(prelude, block, media_match);
    if (ascii::istarts_with(prelude, "@media"))
      return add_block(block, std::min(media_match, evaluate_media_queries(prelude.substr(6))),
                       depth + 1);
    if (ascii::istarts_with(prelude, "@layer")) return add_block(block, media_match, depth + 1);
    // Newsletters use @supports to distinguish mail clients.
    if (ascii::istarts_with(prelude, "@supports")) add_block(block, MediaMatch::some, depth + 1);
  });
}

void StyleSheet::add_rules(std::string_view selectors, std::string_view declarations,
                           MediaMatch media_match) {
  std::string normal_declarations;
  std::string important_declarations;
  for_each_declaration(declarations, [&](std::string_view name, std::string_view value) {
    const auto property = parse_property_name(name);
    if (media_match == MediaMatch::all && (property || name.starts_with("--")))
      (parse_priority(value) == Priority::important ? important_declarations : normal_declarations)
          .append(name)
          .append(":")
          .append(value) += ';';
    // Text that is displayed on at least some screens counts as visible.
    if (media_match == MediaMatch::some && property == Property::display &&
        ascii::ifind(value, "none") == npos)
      important_declarations = "display:block!important;overflow:visible!important";
  });
  if (normal_declarations.empty() && important_declarations.empty()) return;
  while (!selectors.empty() && rule_count_ < kMaxRules &&
         try_consume_budget(normal_declarations.size() + important_declarations.size())) {
    auto selector = Selector::parse(ascii::consume_until(selectors, ','));
    if (!selector) continue;
    const std::size_t precedence = selector->get_specificity() * kMaxRules + rule_count_++;
    std::vector<Rule>& bucket = rules_[std::string(selector->get_index_key())];
    bucket.push_back(
        {std::move(*selector), precedence, normal_declarations, important_declarations});
  }
}

bool StyleSheet::try_consume_budget(std::size_t step_count) {
  constexpr std::size_t kUnitsPerStep = 15;
  return budget_.try_consume((step_count + 1) * kUnitsPerStep);
}

void StyleSheet::find_matching_rules(std::span<const ElementNode> elements) {
  const auto element_index = static_cast<std::uint32_t>(elements.size() - 1);
  const auto collect_matches = [&](std::string_view key) {
    const auto bucket = try_consume_budget(key.size()) ? rules_.find(key) : rules_.end();
    if (bucket == rules_.end()) return;
    for (const Rule& rule : bucket->second) {
      if (!try_consume_budget(0)) return;
      if (rule.selector.matches_element(elements, element_index, budget_) &&
          try_consume_budget(rule.normal_declarations.size() + rule.important_declarations.size()))
        matched_rules_.push_back(&rule);
    }
  };
  collect_matches("");
  if (!elements.back().id.empty()) collect_matches(elements.back().id);
  for (std::string_view remaining = elements.back().classes, name;
       !(name = consume_token(remaining)).empty();)
    collect_matches(name);
  std::ranges::sort(matched_rules_, {}, &Rule::precedence);
}

void StyleSheet::apply_rules(std::span<const ElementNode> elements, std::string_view inline_style,
                             CssVariables& variables, ElementStyle& style) {
  matched_rules_.clear();
  if (!rules_.empty()) find_matching_rules(elements);
  const bool has_important = inline_style.contains('!');
  const auto for_each_in_cascade_order = [&](auto visitor) {
    for (const Rule* rule : matched_rules_) visitor(rule->normal_declarations, Priority::normal);
    visitor(inline_style, Priority::normal);
    for (const Rule* rule : matched_rules_)
      visitor(rule->important_declarations, Priority::important);
    if (has_important) visitor(inline_style, Priority::important);
  };
  // Collects variables first, since a variable may be used before its definition.
  for_each_in_cascade_order([&](std::string_view declarations, Priority priority) {
    if (!declarations.contains("--")) return;
    for_each_declaration(declarations, [&](std::string_view name, std::string_view value) {
      if (name.starts_with("--") && parse_priority(value) == priority &&
          variables.size() < kMaxVariables)
        variables.emplace_back(name.substr(0, kMaxVariableBytes),
                               strip_priority(value).substr(0, kMaxVariableBytes));
    });
  });
  for_each_in_cascade_order([&](std::string_view declarations, Priority priority) {
    for_each_declaration(declarations, [&](std::string_view name, std::string_view value) {
      const auto property = parse_property_name(name);
      if (!property || (has_important && parse_priority(value) != priority)) return;
      value = strip_priority(value);
      const bool can_resolve =
          ascii::istarts_with(value, "var(") && try_consume_budget(variables.size());
      style.set_property(*property, can_resolve ? resolve_variable(value, variables) : value);
    });
  });
}

}  // namespace chaff::mail
