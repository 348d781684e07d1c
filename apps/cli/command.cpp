#include "apps/cli/command.hpp"

#include <algorithm>
#include <format>
#include <optional>
#include <string_view>

#include "apps/options/definitions.hpp"
#include "apps/options/help.hpp"
#include "apps/options/settings.hpp"

namespace chaff::cli {
namespace {

std::string format_command_overview(const std::vector<Command>& commands) {
  std::string text = std::format("Usage: chaff COMMAND [OPTION...]\n\n{}.\n\nCommands:\n",
                                 get_program_usage().summary);
  for (const Command& command : commands) {
    text += std::format("  {:<13}{}\n", command.usage.name, command.usage.summary);
  }
  return text + "\n\"chaff COMMAND --help\" shows a command's options.\n";
}

int print_version() {
  return print_program_output(std::format("chaff {}\n", options::get_version()));
}

int run_command(const Command& command, std::span<const std::string> raw_arguments) {
  std::optional<options::Arguments> arguments;
  try {
    arguments.emplace(raw_arguments, command.usage);
    if (arguments->get_flag(options::kVersion)) return print_version();
    if (arguments->get_flag(options::kHelp)) {
      return print_program_output(
          options::format_help(std::format("chaff {}", command.usage.name), command.usage));
    }
    options::load_config(*arguments, command.usage);
  } catch (const Error& error) {
    if (command.on_startup_error == nullptr) throw;
    return command.on_startup_error(error);
  }
  Output output;
  try {
    const int exit_status = command.run(*arguments, output);
    output.flush();
    return exit_status;
  } catch (const Error&) {
    output.flush();
    throw;
  }
}

}  // namespace

options::Usage get_program_usage() {
  return {"chaff",
          "COMMAND",
          "A spam filter that learns from your mail",
          "Options follow the command. Any long option can also be set in the config file, as NAME "
          "= VALUE. "
          "The exit statuses are those of sysexits.h.",
          {&options::kHelp, &options::kVersion}};
}

std::vector<Command> make_all_commands() {
  std::vector<Command> commands{
      make_train_command(),      make_sync_command(),     make_forget_command(),
      make_filter_command(),     make_classify_command(), make_scan_command(),
      make_explain_command(),    make_tokens_command(),   make_eval_command(),
      make_stats_command(),      make_check_command(),    make_backup_command(),
      make_export_command(),     make_restore_command(),  make_prune_command(),
      make_refit_command(),      make_leave_command(),    make_sync_all_command(),
      make_remove_user_command()};
  for (Command& command : commands) {
    options::Options& command_options = command.usage.options;
    command_options.insert(
        command_options.end(),
        {&options::kDb, &options::kConfig, &options::kJson, &options::kHelp, &options::kVersion});
  }
  return commands;
}

int run_chaff(std::span<const std::string> raw_arguments) {
  if (raw_arguments.empty()) throw Error(ErrorKind::usage, "missing command; see \"chaff --help\"");
  const std::vector<Command> commands = make_all_commands();
  std::string name = raw_arguments[0];
  if (name == "--version") return print_version();
  const bool is_help_request = name == "--help" || name == "-h" || name == "help";
  if (is_help_request && raw_arguments.size() == 1)
    return print_program_output(format_command_overview(commands));
  if (is_help_request) name = raw_arguments[1];
  const auto command =
      std::ranges::find(commands, name, [](auto& candidate) { return candidate.usage.name; });
  if (command == commands.end()) {
    std::vector<std::string_view> names(commands.size());
    std::ranges::transform(commands, names.begin(),
                           [](const Command& candidate) { return candidate.usage.name; });
    if (const auto suggestion = name == "learn" ? "train" : options::suggest_name(name, names);
        !suggestion.empty() && !name.starts_with('-'))
      throw Error(ErrorKind::usage,
                  std::format(R"(there is no command "{}"; did you mean "{}"?)", name, suggestion));
    const char* error_prefix =
        name.starts_with('-') ? "the command comes before" : "there is no command";
    throw Error(ErrorKind::usage,
                std::format(R"({} "{}"; see "chaff --help")", error_prefix, name));
  }
  const std::string help_option = "--help";
  return run_command(*command,
                     is_help_request ? std::span(&help_option, 1) : raw_arguments.subspan(1));
}

}  // namespace chaff::cli
