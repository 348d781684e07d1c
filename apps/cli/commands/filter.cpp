#include "apps/cli/command.hpp"
#include "apps/console/console.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "engine/inference/classifier.hpp"
#include "engine/inference/hook.hpp"

namespace chaff::cli {
namespace {

using namespace options;

// Returns EX_TEMPFAIL on error: mail servers retry on that status, and bounce the message on any
// other failure.
int filter_standard_input(
    inference::VerdictFieldSet fields,
    const std::function<inference::ClassificationResult(std::string_view)>& classify_callback) {
  try {
    Input input = Input::open("-");
    const inference::ClassificationResult result =
        inference::classify_or_unsure(input, classify_callback);
    if (!result.reason.empty()) print_notice("chaff", "marked unsure: " + result.reason);
    console::warn_if_truncated("-", result.limits);
    inference::deliver_message(input, make_header_edit(result, fields));
    return EX_OK;
  } catch (const std::exception& error) {
    print_notice("chaff", error.what());
    return EX_TEMPFAIL;
  }
}

int run_filter(const Arguments& arguments, Output& /*output*/) {
  return filter_standard_input(get_verdict_fields(arguments), [&](std::string_view message) {
    return inference::Classifier(get_store_path(arguments), get_classifier_options(arguments))
        .classify_message({.bytes = message});
  });
}

int run_filter_after_startup_error(const Error& error) {
  return filter_standard_input(inference::VerdictFieldSet::chaff_only, [&](std::string_view) {
    return inference::make_error_result(error.what());
  });
}

}  // namespace

Command make_filter_command() {
  return {{"filter",
           "",
           "Copy a message from standard input with a verdict header added",
           "This is the delivery hook. On any error in the store or the options, the message "
           "is passed through, marked unsure. The exit status is 0, or 75 if it could not be read "
           "or written.",
           {&kXSpam, &kSpamCutoff, &kHamCutoff, &kAllow, &kBlock, &kAuthservId},
           "chaff filter --allow @example.org < message.eml"},
          run_filter,
          run_filter_after_startup_error};
}

}  // namespace chaff::cli
