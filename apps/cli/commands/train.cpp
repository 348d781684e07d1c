#include "engine/training/train.hpp"

#include <algorithm>
#include <optional>

#include "apps/cli/command.hpp"
#include "apps/cli/sources.hpp"
#include "apps/console/console.hpp"
#include "apps/console/labeled_sources.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"

namespace chaff::cli {
namespace {

using namespace options;

int run_train(const Arguments& arguments, Output& output) {
  const auto sources = get_labelled_sources(arguments);
  console::Console observer(arguments, sources);
  std::optional<LabelConfidence> confidence;
  if (std::ranges::any_of(sources, &pipeline::Source::is_automatic))
    confidence = LabelConfidence::unverified;
  if (arguments.get_flag(kVerifiedLabels)) confidence = LabelConfidence::verified;
  const auto report =
      training::train_store(get_store_options(arguments), make_source_reader(arguments, sources),
                            {{}, confidence, get_job_count(arguments)}, observer);
  const int exit_status = observer.finish_reporting();
  JsonObject json;
  console::report_labeled_sources(sources, observer, json);
  console::print_train_report(arguments, output, report, {}, json);
  return exit_status;
}

}  // namespace

Command make_train_command() {
  return {{"train", "", "Learn from mail that is known to be spam or ham",
           "A SOURCE is a message file, an mbox, a Maildir or other directory, any such file "
           "compressed "
           "with gzip or zstd, or - for one message on standard input. Learning a message again "
           "changes nothing, and learning it under the other label corrects it. "
           "Labels given in bulk are unverified, and are down-weighted where the store contradicts "
           "them. --spam and --ham skip mail that a folder within the SOURCE, or a Google Takeout "
           "label, files otherwise. --auto-label learns Junk as spam, Sent as sent mail and the "
           "remainder as ham, except Trash and Drafts; its labels are verified only with --firm.",
           append_table_options({&kSpam, &kHam, &kSent, &kAutoLabel, &kIndex, &kVerifiedLabels,
                                 &kAttached, &kSpamFolder, &kHamFolder, &kIgnoreFolder, &kModel,
                                 &kSmoothing, &kSpamCutoff, &kAuthservId, &kMaxMessages, &kJobs,
                                 &kVerbose}),
           "chaff train --spam ~/Maildir/.Junk --ham ~/Maildir/cur --sent ~/Maildir/.Sent"},
          run_train};
}

}  // namespace chaff::cli
