
#include <cstdint>
#include <format>

#include "apps/cli/command.hpp"
#include "apps/cli/sources.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "engine/training/train.hpp"
#include "engine/training/user_labels.hpp"

namespace chaff::cli {
namespace {

using namespace options;

// Not a config file option, since it would apply to every "chaff forget".
constexpr Option kAllVerified{
    "all-firm",
    Arity::none,
    {},
    "Forget every verified label, and the correspondents that rescues made"};

int forget_correspondents(const Arguments& arguments, Output& output) {
  if (!arguments.get_operands().empty())
    throw Error(ErrorKind::usage, "give either mail or --correspondent");
  console::Console observer(arguments);
  const auto [forgotten_count, unknown_count] = training::forget_correspondents(
      {get_store_path(arguments)}, arguments.get_strings(kCorrespondent), observer);
  console::print_result(
      arguments, output,
      JsonObject().add("forgotten", forgotten_count).add("unknown", unknown_count),
      std::format("{} forgotten, {} not known", forgotten_count, unknown_count));
  return observer.finish_reporting();
}

int forget_verified_labels(const Arguments& arguments, Output& output) {
  if (!arguments.get_operands().empty() || arguments.find(kCorrespondent) != nullptr)
    throw Error(ErrorKind::usage, "--all-firm takes neither mail nor --correspondent");
  console::Console observer(arguments);
  const std::int64_t forgotten_count =
      training::forget_verified_labels({get_store_path(arguments)}, observer);
  console::print_result(arguments, output, JsonObject().add("forgotten", forgotten_count),
                        std::format("{} verified labels forgotten; the next sync derives them anew",
                                    forgotten_count));
  return observer.finish_reporting();
}

int run_forget(const Arguments& arguments, Output& output) {
  if (arguments.get_flag(kAllVerified)) return forget_verified_labels(arguments, output);
  if (arguments.find(kCorrespondent) != nullptr) return forget_correspondents(arguments, output);
  const auto sources = get_unlabelled_sources(arguments);
  console::Console observer(arguments, sources);
  const auto [forgotten_count, unknown_count] =
      training::forget_messages({get_store_path(arguments)}, make_source_reader(arguments, sources),
                                {}, get_job_count(arguments), observer);
  const int exit_status = observer.finish_reporting();
  console::print_result(
      arguments, output,
      JsonObject().add("forgotten", forgotten_count).add("unknown", unknown_count),
      std::format("{} forgotten, {} not in the store", forgotten_count, unknown_count));
  return exit_status;
}

}  // namespace

Command make_forget_command() {
  return {{"forget", "SOURCE...", "Remove messages from the store",
           "The mail itself is not modified. To change a message's label, train it again.",
           append_table_options(
               {&kIndex, &kAttached, &kCorrespondent, &kAllVerified, &kJobs, &kVerbose}),
           "chaff forget message.eml"},
          run_forget};
}

}  // namespace chaff::cli
