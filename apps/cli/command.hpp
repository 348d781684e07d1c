#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "apps/options/arguments.hpp"
#include "base/io/output.hpp"

namespace chaff::cli {

struct Command {
  options::Usage usage;
  /// Returns the exit status. The output is flushed even if it throws.
  int (*run)(const options::Arguments&, Output&);
  /// Called instead of `run` if the command line or the config file is invalid. If null, such an
  /// error is fatal.
  int (*on_startup_error)(const Error&) = nullptr;
};

/// Each factory is defined in the file named after its command, in commands/.
Command make_train_command();
Command make_forget_command();
Command make_refit_command();
Command make_filter_command();
Command make_classify_command();
Command make_scan_command();
Command make_explain_command();
Command make_tokens_command();
Command make_eval_command();
Command make_sync_command();
Command make_stats_command();
Command make_check_command();
Command make_backup_command();
Command make_export_command();
Command make_restore_command();
Command make_prune_command();
Command make_leave_command();
Command make_sync_all_command();
Command make_remove_user_command();

options::Usage get_program_usage();

/// Returns the commands in help order, each with the common options appended.
std::vector<Command> make_all_commands();

/// Runs the command named by the first element of `raw_arguments`. Returns the exit status.
int run_chaff(std::span<const std::string> raw_arguments);

}  // namespace chaff::cli
