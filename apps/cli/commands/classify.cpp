
#include <format>
#include <utility>

#include "apps/cli/command.hpp"
#include "apps/cli/sources.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "engine/inference/classifier.hpp"

namespace chaff::cli {
namespace {

using namespace options;

int run_classify(const Arguments& arguments, Output& output) {
  inference::Classifier classifier(get_store_path(arguments), get_classifier_options(arguments));
  inference::ClassificationResult result;
  for_each_input_item(arguments, [&](const mailbox::Item& item) {
    result = classifier.classify_message(item);
    console::warn_if_truncated(item.name, result.limits);
    console::print_result(arguments, output, console::result_to_json(item.name, result),
                          std::format("{} {:.4f}", to_string(result.verdict), result.probability));
  });
  if (!result.reason.empty()) print_notice("chaff", "the store " + result.reason);
  return arguments.get_flag(kExitCode) ? std::to_underlying(result.verdict) : EX_OK;
}

}  // namespace

Command make_classify_command() {
  return {{"classify",
           "[FILE]",
           "Print the verdict and the probability of spam for one message",
           "Without FILE it reads standard input.",
           {&kExitCode, &kSpamCutoff, &kHamCutoff, &kAllow, &kBlock, &kAuthservId},
           "chaff classify message.eml"},
          run_classify};
}

}  // namespace chaff::cli
