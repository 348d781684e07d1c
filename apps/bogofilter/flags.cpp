#include "apps/bogofilter/flags.hpp"

#include <algorithm>
#include <cstdlib>
#include <format>
#include <string_view>

#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "base/common/ascii.hpp"
#include "mail/mailbox/directory.hpp"

namespace chaff::bogofilter {
namespace {

using namespace options;

// clang-format off
constexpr Option kPassthrough{"passthrough", Arity::none, {},
    "Copy the message with an X-Bogosity header added", 'p'};
constexpr Option kHamTrue{"ham-true", Arity::none, {}, "Exit 0 for any verdict", 'e'};
constexpr Option kUpdate{"update-as-scored", Arity::none, {},
    "Accepted but ignored: learning from the filter's own verdicts would reinforce its errors", 'u'};
constexpr Option kMbox{"classify-mbox", Arity::none, {}, "Classify each message of an mbox", 'M'};
constexpr Option kClassifyStdin{"classify-stdin", Arity::none, {},
    "Read the paths of files or directories from standard input", 'b'};
constexpr Option kClassifyFiles{"classify-files", Arity::none, {},
    "Read the files or directories given as arguments", 'B'};
constexpr Option kLearnSpam{"register-spam", Arity::none, {}, "Learn as spam", 's'};
constexpr Option kLearnHam{"register-ham", Arity::none, {}, "Learn as ham", 'n'};
constexpr Option kUnlearnSpam{"unregister-spam", Arity::none, {},
    "Forget, if learned as spam", 'S'};
constexpr Option kUnlearnHam{"unregister-nonspam", Arity::none, {},
    "Forget, if learned as ham", 'N'};
constexpr Option kBogofilterDirectory{"bogofilter-dir", Arity::single, kDirectoryValue,
    "Use DIRECTORY/chaff.db, as $BOGOFILTER_DIR does. An existing word list is not modified", 'd'};
constexpr Option kInput{"input-file", Arity::single, kFileValue, "Read the message from FILE", 'I'};
constexpr Option kCutoffs{"cutoffs", Arity::single, {"SPAM[,HAM]"}, "Set the cutoffs", 'o'};
constexpr Option kTerse{"terse", Arity::none, {}, "Print S, H or U and the probability", 't'};
constexpr Option kFixedTerse{"fixed-terse-format", Arity::none, {},
    "The same for programs; twice, only the probability", 'T'};
constexpr Option kVerbosity{"verbosity", Arity::none, {}, "Print the X-Bogosity line", 'v'};
constexpr Option kQuiet{"quiet", Arity::none, {}, "Print no token statistics, as always", 'q'};
constexpr Option kSyslog{"use-syslog", Arity::none, {}, "Log each result to syslog", 'l'};
constexpr Option kNoConfig{"no-config-file", Arity::none, {},
    "Do not read chaff's config file", 'C'};
constexpr Option kUnicode{"unicode", Arity::single, {"yes"}, "Use Unicode, as always"};
constexpr Option kShowVersion{"version", Arity::none, {}, "Show the version", 'V'};
// clang-format on

Error make_conflict_error(std::string_view flags) {
  return {ErrorKind::usage, std::format("{} cannot be used together", flags)};
}

std::optional<Label> parse_label_flags(const Arguments& arguments, const Option& spam_option,
                                       const Option& ham_option) {
  if (arguments.get_flag(spam_option) && arguments.get_flag(ham_option))
    throw make_conflict_error(
        std::format("-{} and -{}", spam_option.short_name, ham_option.short_name));
  if (arguments.get_flag(spam_option)) return Label::spam;
  return arguments.get_flag(ham_option) ? std::optional(Label::ham) : std::nullopt;
}

std::string resolve_store_path(const Arguments& arguments) {
  const Setting* db_setting = arguments.find(kDb);
  const bool is_on_command_line = db_setting != nullptr && db_setting->config_file.empty();
  std::string directory = arguments.get_string(kBogofilterDirectory);
  const char* environment_directory = std::getenv("BOGOFILTER_DIR");
  if (directory.empty() && environment_directory != nullptr && std::getenv("CHAFF_DB") == nullptr)
    directory = environment_directory;
  return is_on_command_line || directory.empty() ? get_store_path(arguments)
                                                 : mailbox::join_path(directory, "chaff.db");
}

classify::Cutoffs parse_cutoffs(const Arguments& arguments) {
  classify::Cutoffs result = get_cutoffs(arguments);
  const std::string cutoffs_text = arguments.get_string(kCutoffs);
  std::string_view remaining = cutoffs_text;
  for (double* cutoff : {&result.spam, &result.ham}) {
    const std::string_view text = ascii::consume_until(remaining, ',');
    if (!text.empty()) *cutoff = ascii::parse_number<double>(text).value_or(-1);
    const bool is_probability = *cutoff >= 0 && *cutoff <= 1;
    if (!is_probability)
      throw arguments.make_invalid_value_error(kCutoffs, "probabilities, as in -o 0.99,0.1");
  }
  // In bogofilter, a ham cutoff of 0 disables the "unsure" verdict.
  if (result.ham == 0) result.ham = result.spam;
  return result;
}

OutputStyle parse_output_style(const Arguments& arguments) {
  if (arguments.get_strings(kVerbosity).size() > 1) {
    throw Error(ErrorKind::usage,
                "-vv is not supported; \"chaff explain\" shows the strongest features");
  }
  const std::size_t fixed_terse_count = arguments.get_strings(kFixedTerse).size();
  if (fixed_terse_count > 0)
    return fixed_terse_count == 1 ? OutputStyle::fixed_terse : OutputStyle::probability_only;
  if (arguments.get_flag(kTerse)) return OutputStyle::terse;
  return arguments.get_flag(kVerbosity) ? OutputStyle::header : OutputStyle::none;
}

}  // namespace

Usage get_usage() {
  return {
      "chaff-bogofilter",
      "[SOURCE...]",
      "chaff with bogofilter's command line",
      "It also works under the name bogofilter. The exit status is 0 for spam, 1 for ham, 2 for "
      "unsure and 3 for an error. All other bogofilter flags are rejected.",
      {&kPassthrough,
       &kHamTrue,
       &kUpdate,
       &kMbox,
       &kClassifyStdin,
       &kClassifyFiles,
       &kLearnSpam,
       &kLearnHam,
       &kUnlearnSpam,
       &kUnlearnHam,
       &kBogofilterDirectory,
       &kDb,
       &kInput,
       &kCutoffs,
       &kSpamCutoff,
       &kHamCutoff,
       &kAllow,
       &kBlock,
       &kAuthservId,
       &kMaxMessages,
       &kTerse,
       &kFixedTerse,
       &kVerbosity,
       &kQuiet,
       &kSyslog,
       &kNoConfig,
       &kUnicode,
       &kHelp,
       &kShowVersion}};
}

Request parse_request(std::span<const std::string> raw_arguments) {
  Arguments arguments(raw_arguments, get_usage());
  Request request{arguments.get_flag(kHelp), arguments.get_flag(kShowVersion)};
  if (request.should_print_help || request.should_print_version) return request;
  if (!arguments.get_flag(kNoConfig)) load_config(arguments, get_usage());
  if (arguments.find(kUnicode) != nullptr && !arguments.get_flag(kUnicode))
    throw arguments.make_invalid_value_error(kUnicode, "only yes");
  request.store_options = {
      resolve_store_path(arguments), {}, get_max_messages(arguments), request.classifier_options};
  request.classifier_options = {parse_cutoffs(arguments),
                                get_classifier_options(arguments).sender_options};
  request.learn_label = parse_label_flags(arguments, kLearnSpam, kLearnHam);
  request.unlearn_label = parse_label_flags(arguments, kUnlearnSpam, kUnlearnHam);
  request.is_passthrough = arguments.get_flag(kPassthrough);
  request.should_exit_zero = arguments.get_flag(kHamTrue);
  request.should_split_mboxes = arguments.get_flag(kMbox);
  request.should_read_paths_from_stdin = arguments.get_flag(kClassifyStdin);
  request.is_bulk = request.should_read_paths_from_stdin || arguments.get_flag(kClassifyFiles);
  request.should_use_syslog = arguments.get_flag(kSyslog);
  request.output_style = parse_output_style(arguments);
  request.paths = arguments.get_operands();
  if (request.paths.empty() == arguments.get_flag(kClassifyFiles))
    throw Error(ErrorKind::usage, "file arguments require -B, and -B requires at least one file");
  if (!request.is_bulk)
    request.paths = {arguments.find(kInput) != nullptr ? arguments.get_string(kInput) : "-"};
  if (request.is_passthrough && (request.is_bulk || request.output_style > OutputStyle::header))
    throw make_conflict_error("-p and -b, -B, -t or -T");
  return request;
}

bool has_passthrough_flag(std::span<const std::string> raw_arguments) {
  return std::ranges::any_of(raw_arguments, [](std::string_view argument) {
    // Searches combined short flags up to the first one that takes a value.
    const bool has_short_flag =
        argument.starts_with('-') &&
        argument.substr(1, argument.find_first_of("-cdIkLmoOxy", 1) - 1).contains('p');
    return has_short_flag || argument == "--passthrough";
  });
}

}  // namespace chaff::bogofilter
