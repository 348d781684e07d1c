#include <unistd.h>

#include <algorithm>
#include <flat_map>
#include <format>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "apps/cli/command.hpp"
#include "apps/cli/sources.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "base/common/utf8.hpp"
#include "engine/inference/classifier.hpp"
#include "sync/feedback/message_mover.hpp"

namespace chaff::cli {
namespace {

using namespace options;
using classify::Verdict;

std::map<Verdict, std::string> get_move_destinations(const Arguments& arguments) {
  std::map<Verdict, std::string> destinations{{Verdict::spam, arguments.get_string(kMoveSpam)},
                                              {Verdict::unsure, arguments.get_string(kMoveUnsure)}};
  std::erase_if(destinations, [](const auto& destination) { return destination.second.empty(); });
  return destinations;
}

// Performs the planned moves and returns the suffix for the summary line. Reports moves on standard
// error, so that standard output stays at one line per message.
std::string move_messages(const Arguments& arguments, feedback::MessageMover& mover,
                          console::Console& observer) {
  const bool is_dry_run = arguments.get_flag(kDryRun);
  const char* verb = is_dry_run ? "would move" : "moved";
  std::size_t moved_count = 0;
  mover.execute_moves(
      is_dry_run ? feedback::MessageMover::Mode::dry_run : feedback::MessageMover::Mode::move,
      [&](const std::string& source_path, const std::string& destination_path) {
        ++moved_count;
        if (is_dry_run || arguments.get_flag(kVerbose))
          observer.on_warning(std::format("{} {} to {}", verb, source_path, destination_path));
      });
  return get_move_destinations(arguments).empty() ? "" : std::format("; {} {}", verb, moved_count);
}

void classify_job_batch(inference::Classifier& classifier, std::span<pipeline::Job> jobs) {
  std::vector<mailbox::Item> items(jobs.size());
  std::ranges::transform(jobs, items.begin(), &pipeline::Job::item);
  std::vector<inference::ClassificationResult> results = classifier.classify_messages(items);
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].result = std::move(results[i]);
}

int run_scan(const Arguments& arguments, Output& output) {
  const auto sources = get_unlabelled_sources(arguments);
  pipeline::check_sources(sources);
  // Moves are recorded in the store, which a process that opens it without the WAL index cannot do.
  const auto access = get_move_destinations(arguments).empty() ? store::Access::read_without_index
                                                               : store::Access::read;
  inference::Classifier classifier(
      std::make_shared<inference::StoreReader>(get_store_path(arguments), access), nullptr,
      get_classifier_options(arguments));
  const bool is_json = arguments.get_flag(kJson);
  const bool is_quiet = arguments.get_flag(kQuiet);
  const bool is_terminal = ::isatty(STDOUT_FILENO) == 1;
  console::Console observer(arguments, sources,
                            is_terminal ? console::Console::BarVisibility::hidden
                                        : console::Console::BarVisibility::shown);
  feedback::MessageMover mover(get_store_path(arguments), get_move_destinations(arguments), sources,
                               get_folder_roles(arguments), observer);
  std::flat_map<Verdict, std::size_t> verdict_counts{
      {Verdict::spam, 0}, {Verdict::ham, 0}, {Verdict::unsure, 0}};
  std::string unsure_reason;
  const auto print_job_result = [&](const pipeline::Job& job) {
    const inference::ClassificationResult& result = job.result;
    ++verdict_counts[result.verdict];
    unsure_reason = result.reason;
    if (!is_quiet)
      output.write_line(is_json ? console::result_to_json(job.item.name, result).serialize()
                                : std::format("{}\t{:.4f}\t{}", to_string(result.verdict),
                                              result.probability,
                                              utf8::escape_for_terminal(job.item.name)));
    if (is_terminal) output.flush();
    mover.queue_move(job);
  };
  pipeline::Stages stages{
      [&](mailbox::Receiver& receiver) { read_sources(sources, receiver); },
      [&](pipeline::Job& job) { mover.prepare_job(job); }, print_job_result,
      [&](std::span<pipeline::Job> jobs) { classify_job_batch(classifier, jobs); }};
  // With input from a pipe and output to a terminal, print each verdict as its message arrives
  // instead of batching.
  const bool is_streaming = is_terminal && pipeline::can_block(sources);
  if (is_streaming) {
    stages.process_batch = nullptr;
    stages.process = [&](pipeline::Job& job) {
      job.result = classifier.classify_message(job.item);
      mover.prepare_job(job);
    };
  }
  pipeline::run_pipeline(stages, is_streaming ? 1 : get_job_count(arguments), observer);
  output.flush();
  const std::string move_summary = move_messages(arguments, mover, observer);
  const int exit_status = observer.finish_reporting();
  if (!unsure_reason.empty()) observer.on_warning("the store " + unsure_reason);
  if (!is_quiet)
    observer.on_warning(std::format(
        "{} spam, {} unsure, {} ham{}", verdict_counts.at(Verdict::spam),
        verdict_counts.at(Verdict::unsure), verdict_counts.at(Verdict::ham), move_summary));
  return exit_status;
}

}  // namespace

Command make_scan_command() {
  return {
      {"scan", "SOURCE...", "Classify every message in files, mailboxes and directories",
       "Prints the verdict, the probability of spam and the source, one line per message in input "
       "order. A SOURCE is as for train. It changes nothing without --move-spam or --move-unsure, "
       "and "
       "never edits or overwrites a file.",
       append_table_options({&kIndex, &kMoveSpam, &kMoveUnsure, &kDryRun, &kSpamFolder, &kHamFolder,
                             &kIgnoreFolder, &kSpamCutoff, &kHamCutoff, &kAllow, &kBlock,
                             &kAuthservId, &kJobs, &kQuiet, &kVerbose}),
       "chaff scan ~/Maildir/new --move-spam ~/Maildir/.Junk"},
      run_scan};
}

}  // namespace chaff::cli
