#include "engine/training/refit.hpp"
#include "apps/cli/command.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/settings.hpp"

namespace chaff::cli {
namespace {

int run_refit(const options::Arguments& arguments, Output& output) {
  console::Console observer(arguments);
  const Totals totals = training::refit_store({options::get_store_path(arguments)}, observer);
  observer.finish_reporting();
  console::print_totals(arguments, output, "refitted", totals);
  return EX_OK;
}

}  // namespace

Command make_refit_command() {
  return {{"refit",
           "",
           "Recompute all counts from the learned messages",
           "The result does not depend on the order of learning. Training refits automatically "
           "after enough changes.",
           {},
           "chaff refit"},
          run_refit};
}

}  // namespace chaff::cli
