#include "sync/feedback/maildir_sync.hpp"

#include <unistd.h>

#include <format>
#include <string_view>

#include "apps/cli/command.hpp"
#include "apps/cli/sources.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "base/common/utf8.hpp"

namespace chaff::cli {
namespace {

using namespace options;

void print_sync_plan(const Arguments& arguments, Output& output,
                     const feedback::SyncReport& report) {
  const bool is_json = arguments.get_flag(kJson);
  constexpr std::string_view kRowFormat = "{:<8}{:>9}{:>9}{:>9}{:>9}  {}";
  if (!is_json)
    output.write_line(
        std::format(kRowFormat, "role", "messages", "learn", "correct", "wait", "folder"));
  for (const auto& [name, label, message_count, to_learn_count, to_correct_count, waiting_count] :
       report.folders) {
    const std::string_view role = label ? to_string(*label) : "neither";
    console::print_result(
        arguments, output,
        JsonObject()
            .add("folder", name)
            .add("role", role)
            .add("messages", message_count)
            .add("to_learn", to_learn_count)
            .add("to_correct", to_correct_count)
            .add("to_wait", waiting_count),
        std::format(kRowFormat, role, message_count, to_learn_count, to_correct_count,
                    waiting_count, utf8::escape_for_terminal(name)));
  }
  for (const auto& [path, folder, label, outcome] : report.planned_changes) {
    if (!is_json && !arguments.get_flag(kVerbose)) break;
    const char* change_name = outcome == training::LearnOutcome::added ? "learn" : "correct";
    const std::string_view action = outcome ? change_name : "wait";
    console::print_result(
        arguments, output,
        JsonObject().add("source", path).add("action", action).add("label", to_string(label)),
        std::format("{}\t{}\t{}", action, to_string(label), utf8::escape_for_terminal(path)));
  }
  console::print_plan_summary(arguments, output, report, report.waiting_count);
}

int run_sync(const Arguments& arguments, Output& output) {
  const bool should_report =
      arguments.get_flag(kJson) || arguments.get_flag(kVerbose) || ::isatty(STDOUT_FILENO) == 1;
  const feedback::SyncPassOptions pass_options{
      get_duration_from_days(arguments, kGraceDays).value_or(feedback::kDefaultGracePeriod),
      arguments.get_flag(kDryRun), arguments.get_flag(kReread)};
  const feedback::SyncOptions sync_options{
      arguments.get_operands().front(), get_folder_roles(arguments), pass_options,
      should_report && !pass_options.dry_run, get_job_count(arguments)};
  console::Console observer(arguments);
  const feedback::SyncReport report =
      feedback::sync_maildir(get_store_options(arguments), sync_options, observer);
  const int exit_status = observer.finish_reporting();
  if (pass_options.dry_run) {
    print_sync_plan(arguments, output, report);
  } else if (should_report) {
    console::print_train_report(arguments, output, report, report.waiting_count);
  }
  return exit_status;
}

}  // namespace

Command make_sync_command() {
  return {
      {"sync",
       "MAILDIR",
       "Learn from the folders and flags of a Maildir",
       "Junk is spam; Trash, Drafts and Unsure are neither; the rest is ham. A moved message is a "
       "correction. To stay silent under cron, it reports only to a terminal, or with --verbose or "
       "--json.",
       {&kDryRun, &kReread, &kGraceDays, &kSpamFolder, &kHamFolder, &kIgnoreFolder, &kSpamCutoff,
        &kHamCutoff, &kAllow, &kBlock, &kAuthservId, &kMaxMessages, &kJobs, &kVerbose},
       "chaff sync --dry-run ~/Maildir"},
      run_sync};
}

}  // namespace chaff::cli
