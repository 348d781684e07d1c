#include "apps/options/arguments.hpp"

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <cstdlib>
#include <format>

#include "base/common/ascii.hpp"
#include "mail/mailbox/text_file.hpp"

namespace chaff::options {
namespace {

namespace po = boost::program_options;

const Option* find_option(const Options& options, std::string_view name) {
  const auto found = std::ranges::find(options, name, &Option::name);
  return found == options.end() ? nullptr : *found;
}

po::options_description make_options_description(const Options& options) {
  po::options_description description;
  for (const Option* option : options) {
    std::string name(option->name);
    if (option->short_name != 0) name += std::string(",") + option->short_name;
    if (option->arity == Arity::none) {
      description.add_options()(name.c_str(), "");
    } else {
      auto* value = po::value<std::vector<std::string>>();
      description.add_options()(name.c_str(),
                                option->arity == Arity::multiple ? value->multitoken() : value);
    }
  }
  return description;
}

// A comment starts at a "#" that is outside quotes and begins `text` or follows whitespace.
std::string_view strip_comment(std::string_view text) {
  const bool is_quoted = text.starts_with('"') || text.starts_with('\'');
  const std::size_t closing_quote = is_quoted ? text.find(text[0], 1) : ascii::npos;
  std::size_t comment_offset = text.find('#', closing_quote == ascii::npos ? 0 : closing_quote);
  while (comment_offset != ascii::npos && comment_offset > 0 &&
         comment_offset - 1 != closing_quote && !ascii::is_blank(text[comment_offset - 1]))
    comment_offset = text.find('#', comment_offset + 1);
  return ascii::trim(text.substr(0, comment_offset));
}

// Removes quotes and expands "~/", because no shell has processed a config file's values.
std::string parse_config_value(const Option& option, std::string_view text) {
  text = strip_comment(ascii::trim(text));
  if (text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0]) {
    text = text.substr(1, text.size() - 2);
  }
  const char* home = std::getenv("HOME");
  if (option.has_path_value() && text.starts_with("~/") && home != nullptr) {
    return std::string(home).append(text.substr(1));
  }
  return std::string(text);
}

template <typename Number>
std::optional<Number> get_number(const Arguments& arguments, const Option& option, Number min_value,
                                 Number max_value) {
  if (arguments.find(option) == nullptr) return std::nullopt;
  const auto number = ascii::parse_number<Number>(arguments.get_string(option));
  if (number && *number >= min_value && *number <= max_value) return number;
  throw arguments.make_invalid_value_error(
      option, std::format("a {}number from {} to {}", std::integral<Number> ? "whole " : "",
                          min_value, max_value));
}

}  // namespace

Arguments::Arguments(std::span<const std::string> raw_arguments, const Usage& usage) {
  const po::options_description description = make_options_description(usage.options);
  // Abbreviations are disabled, because adding an option could make them ambiguous.
  constexpr int kStyle =
      po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  try {
    const auto parsed = po::command_line_parser({raw_arguments.begin(), raw_arguments.end()})
                            .options(description)
                            .style(kStyle)
                            .run();
    for (const po::option& parsed_option : parsed.options) {
      const Option* option = find_option(usage.options, parsed_option.string_key);
      if (option != nullptr && parsed_option.value.empty())
        settings_.push_back({option, "yes", {}});
      for (const std::string& value : parsed_option.value) {
        if (option == nullptr) {
          operands_.push_back(value);
        } else if (value.empty() || value.starts_with("--")) {
          throw Error(ErrorKind::usage, std::format("--{} needs a value", option->name));
        } else {
          settings_.push_back({option, value, {}});
        }
      }
    }
  } catch (const po::error& error) {
    throw Error(ErrorKind::usage, std::format("{}; see --help", error.what()));
  }
  const bool is_help_or_version = std::ranges::any_of(settings_, [](const Setting& setting) {
    return setting.option->name == "help" || setting.option->name == "version";
  });
  if (operands_.empty() && !is_help_or_version && usage.is_operand_required()) {
    throw Error(ErrorKind::usage,
                std::format("{} needs a {}; see --help", usage.name, usage.operands));
  }
  const std::size_t max_operands = usage.operands.empty() ? 0 : 1;
  if (operands_.size() > max_operands && !usage.has_variadic_operands()) {
    throw Error(ErrorKind::usage,
                std::format("unexpected argument \"{}\"; see --help", operands_[max_operands]));
  }
}

void Arguments::load_config_file(const std::string& path, const Usage& usage,
                                 const Options& known_options) {
  std::string text;
  try {
    text = mailbox::read_text_file(path, {});
  } catch (const Error& error) {
    throw Error(ErrorKind::config, error.what());
  }
  std::size_t line_number = 0;
  for (std::string_view remaining = text; !remaining.empty();) {
    ++line_number;
    std::string_view line = ascii::trim(ascii::consume_until(remaining, '\n'));
    if (line.empty() || line.starts_with('#')) continue;
    // Errors quote only the option name, because the remainder of the line may be a password.
    const std::size_t name_size = ascii::skip_while(
        line, 0, [](char c) { return ascii::is_letter(c) || c == '-' || c == '_'; });
    const std::string_view raw_name = line.substr(0, name_size);
    line = ascii::trim(line.substr(name_size));
    if (raw_name.empty() || !line.starts_with('='))
      throw Error(ErrorKind::config,
                  std::format("{}: line {} is not of the form NAME = VALUE", path, line_number));
    std::string name = ascii::to_lower(ascii::strip_prefix(raw_name, "--"));
    std::ranges::replace(name, '_', '-');
    if (find_option(known_options, name) == nullptr)
      throw Error(ErrorKind::config, std::format("{}: unknown option \"{}\"", path, raw_name));
    const Option* option = find_option(usage.options, name);
    if (option == nullptr) continue;
    const Setting* existing_setting = find(*option);
    if (existing_setting != nullptr && existing_setting->config_file.empty() &&
        option->section != Section::senders)
      continue;
    settings_.push_back({option, parse_config_value(*option, line.substr(1)), path});
    if (settings_.back().value.empty())
      throw Error(ErrorKind::config, std::format("{}: {} has no value", path, name));
  }
}

const Setting* Arguments::find(const Option& option) const {
  const auto last_setting =
      std::ranges::find(settings_.rbegin(), settings_.rend(), &option, &Setting::option);
  return last_setting == settings_.rend() ? nullptr : &*last_setting;
}

bool Arguments::get_flag(const Option& option) const {
  const std::string value = ascii::to_lower(get_string(option));
  if (value == "yes" || value == "true" || value == "on" || value == "1") return true;
  if (value.empty() || value == "no" || value == "false" || value == "off" || value == "0")
    return false;
  throw make_invalid_value_error(option, "yes or no");
}

std::string Arguments::get_string(const Option& option) const {
  const Setting* setting = find(option);
  return setting == nullptr ? "" : setting->value;
}

std::vector<std::string> Arguments::get_strings(const Option& option) const {
  std::vector<std::string> values;
  for (const Setting& setting : settings_) {
    if (setting.option == &option) values.push_back(setting.value);
  }
  return values;
}

std::optional<std::int64_t> Arguments::get_integer(const Option& option, std::int64_t min_value,
                                                   std::int64_t max_value) const {
  return get_number(*this, option, min_value, max_value);
}

std::optional<double> Arguments::get_double(const Option& option, double min_value,
                                            double max_value) const {
  return get_number(*this, option, min_value, max_value);
}

Error Arguments::make_invalid_value_error(const Option& option, std::string_view expected) const {
  const Setting* setting = find(option);
  return make_invalid_value_error(setting != nullptr ? *setting : Setting{&option}, expected);
}

Error Arguments::make_invalid_value_error(const Setting& setting, std::string_view expected) {
  const bool in_config = !setting.config_file.empty();
  return {in_config ? ErrorKind::config : ErrorKind::usage,
          std::format("{}{} takes {}, not \"{}\"", in_config ? setting.config_file + ": " : "--",
                      setting.option->name, expected, setting.value)};
}

}  // namespace chaff::options
