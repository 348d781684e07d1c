#include "apps/chaff_imap/reporter.hpp"

#include <unistd.h>

#include <format>

#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "base/common/join.hpp"
#include "base/common/utf8.hpp"

namespace chaff::chaff_imap {

using namespace options;

Reporter::Reporter(const Arguments& arguments)
    : arguments_(arguments),
      console_("chaff-imap", arguments),
      is_dry_run_(arguments.get_flag(kDryRun)),
      is_quiet_(arguments.get_flag(kOnce) && !is_dry_run_ && !arguments.get_flag(kJson) &&
                !arguments.get_flag(kVerbose) && ::isatty(STDOUT_FILENO) != 1) {}

void Reporter::print_record(const JsonObject& json, std::string_view text) {
  if (is_quiet_) return;
  console_.erase_progress_bar();
  console::print_result(arguments_, output_, json, text);
  output_.flush();
}

void Reporter::on_folders_refreshed(const account::FolderList& folders,
                                    const store::ImapState& state) {
  constexpr std::string_view kRowFormat = "{:<8}{:>9}  {}";
  if (!arguments_.get_flag(kJson))
    print_record({}, std::format(kRowFormat, "role", "messages", "folder"));
  for (const account::Folder& folder : folders.all) {
    const auto folder_state = state.folders.find(folder.id);
    if (folder_state == state.folders.end()) continue;
    std::string_view role = folder.role ? to_string(*folder.role) : "neither";
    if (folder.is_sent && folder.role == Label::ham) role = "sent";
    const std::size_t message_count = folder_state->second.messages.size();
    print_record(JsonObject()
                     .add("folder", folder.display_name)
                     .add("role", role)
                     .add("messages", message_count),
                 std::format(kRowFormat, role, message_count,
                             utf8::escape_for_terminal(folder.display_name)) +
                     (folder.is_junk ? " (new spam goes here)" : ""));
  }
  if (!arguments_.get_flag(kJson) && !state.is_first_run_complete)
    print_record({}, "The first run learns from these, and moves nothing.");
}

void Reporter::on_download_progress(std::size_t done_count, std::size_t total_count) {
  console_.on_progress("learning", done_count, total_count);
}

void Reporter::on_message_moved(const account::MessageMove& move) {
  std::string text =
      std::format("{} {} to {}: {}", is_dry_run_ ? "would move" : "moved",
                  utf8::escape_for_terminal(move.source),
                  utf8::escape_for_terminal(move.destination), format_verdict_field(move.result));
  // For privacy, the sender and subject are logged only with --dry-run or --verbose.
  if (is_dry_run_ || arguments_.get_flag(kVerbose)) {
    text += std::format("\n  {}: {}", utf8::escape_for_terminal(move.summary.from, 36),
                        utf8::escape_for_terminal(move.summary.subject, 40));
  }
  print_record(console::result_to_json(move.source, move.result).add("moved_to", move.destination),
               text);
}

void Reporter::on_message_done(std::string_view name, std::uint64_t /*stored_bytes*/,
                               mail::ExceededLimits limits_hit) {
  if (limits_hit.has_any())
    on_skipped(name, std::format("content beyond the limit on {}",
                                 join_strings(limits_hit.get_names(), ", ")));
}

void Reporter::on_file_error(const Error& error) {
  on_warning(error.what());
  exit_status_ = error.get_exit_status();
}

void Reporter::on_skipped(std::string_view name, std::string_view reason) {
  if (warnings_.insert(std::format("{} {}", name, reason)).second)
    console_.on_skipped(name, reason);
}

void Reporter::on_warning(std::string_view text) {
  if (warnings_.emplace(text).second && !previous_warnings_.contains(text))
    console_.on_warning(text);
}

void Reporter::report_sync_cycle(const account::SyncCycleReport& report) {
  if (is_dry_run_ && report.was_first_run) return;
  const std::string missing_training =
      classify::describe_missing_training(report.model, report.totals);
  if (!missing_training.empty())
    on_warning(std::format("nothing is moved until it has learned {}", missing_training));
  finish();
  previous_warnings_ = std::exchange(warnings_, {});
  const bool should_print_report =
      !std::exchange(has_reported_, true) || report.added_count + report.corrected_count > 0;
  if (is_dry_run_) {
    console::print_plan_summary(arguments_, output_, report, report.waiting_count);
  } else if (should_print_report && !is_quiet_) {
    console::print_train_report(arguments_, output_, report, report.waiting_count);
  }
  output_.flush();
}

int Reporter::finish() {
  console_.finish_reporting();
  return exit_status_;
}

}  // namespace chaff::chaff_imap
