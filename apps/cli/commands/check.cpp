#include "apps/cli/command.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/settings.hpp"
#include "engine/training/verification.hpp"
#include "store/exposure.hpp"

namespace chaff::cli {
namespace {

int run_check(const options::Arguments& arguments, Output& output) {
  console::Console observer(arguments);
  const Totals totals = training::verify_store(options::get_store_path(arguments), observer);
  if (const auto warning = store::describe_exposure(options::get_store_path(arguments)))
    observer.on_warning(*warning);
  observer.finish_reporting();
  console::print_totals(arguments, output, "the store is valid:", totals);
  return EX_OK;
}

}  // namespace

Command make_check_command() {
  return {
      {"check",
       "",
       "Verify the integrity of the store",
       "It checks the file's structure, and that the counts are the sum of the learned messages.",
       {},
       "chaff check"},
      run_check};
}

}  // namespace chaff::cli
