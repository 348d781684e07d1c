#include "apps/options/help.hpp"

#include <format>

#include "base/common/ascii.hpp"

namespace chaff::options {
namespace {

constexpr std::size_t kLineWidth = 80;
constexpr std::size_t kHelpColumn = 30;

void append_options(std::string& output, std::string_view heading, const Options& options) {
  if (options.empty()) return;
  output += std::format("\n{}:\n", heading);
  for (const Option* option : options) {
    output += std::format("  {} ", format_synopsis(*option));
    append_wrapped(output, option->help, kHelpColumn);
  }
}

// Damerau-Levenshtein distance: each insertion, deletion, substitution or transposition costs 1.
std::size_t compute_edit_distance(std::string_view first, std::string_view second) {
  std::vector<std::vector<std::size_t>> cost(first.size() + 1,
                                             std::vector<std::size_t>(second.size() + 1));
  for (std::size_t i = 0; i <= first.size(); ++i) {
    for (std::size_t j = 0; j <= second.size(); ++j) {
      cost[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (first[i - 1] == second[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && first[i - 1] == second[j - 2] && first[i - 2] == second[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

}  // namespace

void append_wrapped(std::string& output, std::string_view text, std::size_t indent) {
  for (bool is_first_word = true; !text.empty(); is_first_word = false) {
    const std::string_view word = ascii::consume_until(text, ' ');
    const std::size_t column = output.size() - (output.rfind('\n') + 1);
    if (column + 1 + word.size() > kLineWidth || (is_first_word && column > indent)) {
      output += '\n' + std::string(indent, ' ');
    } else {
      output.append(is_first_word ? indent - column : 1, ' ');
    }
    output += word;
  }
  output += '\n';
}

std::string_view suggest_name(std::string_view mistyped_name,
                              std::span<const std::string_view> names) {
  const std::string lowercase_name = ascii::to_lower(mistyped_name.substr(0, kLineWidth));
  const auto compute_distance = [&](std::string_view name) {
    return lowercase_name.size() > 2 && name.starts_with(lowercase_name)
               ? 1
               : compute_edit_distance(lowercase_name, name);
  };
  const auto closest = std::ranges::min_element(names, {}, compute_distance);
  return closest != names.end() &&
                 compute_distance(*closest) <= (lowercase_name.size() > 4 ? 2U : 1U)
             ? *closest
             : "";
}

std::string_view get_version() { return CHAFF_VERSION; }

std::string format_synopsis(const Option& option) {
  std::string text = option.short_name == 0 ? "" : std::format("-{}, ", option.short_name);
  text += std::format("--{}", option.name);
  if (option.arity != Arity::none) text += std::format(" {}", option.value.name);
  return option.arity == Arity::multiple ? text + "..." : text;
}

std::string format_synopsis(std::string_view invocation, const Usage& usage) {
  return std::string(ascii::trim_end(std::format("{} [OPTION...] {}", invocation, usage.operands)));
}

std::string format_description(const Usage& usage) {
  return std::format("{}. {}", usage.summary, usage.details);
}

std::string format_help(std::string_view invocation, const Usage& usage) {
  std::string output = "Usage: " + format_synopsis(invocation, usage) + "\n\n";
  append_wrapped(output, format_description(usage), 0);
  if (!usage.example.empty()) output += std::format("\nExample:\n  {}\n", usage.example);
  Options general_options;
  Options table_options;
  for (const Option* option : usage.options)
    (option->section == Section::tables ? table_options : general_options).push_back(option);
  append_options(output, "Options", general_options);
  append_options(output, "Options for tables", table_options);
  return output;
}

}  // namespace chaff::options
