#include "apps/cli/command.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/settings.hpp"
#include "engine/training/backup.hpp"

namespace chaff::cli {
namespace {

int run_restore(const options::Arguments& arguments, Output& output) {
  console::Console observer(arguments);
  const Totals totals = training::restore_store(options::get_store_path(arguments),
                                                arguments.get_operands().front(), observer);
  observer.finish_reporting();
  console::print_totals(arguments, output, "restored", totals);
  return EX_OK;
}

}  // namespace

Command make_restore_command() {
  return {{"restore",
           "FILE",
           "Replace the store with a backup",
           "The backup is checked first. Readers see the old store or the new one, never a partial "
           "state.",
           {},
           "chaff restore ~/chaff.backup"},
          run_restore};
}

}  // namespace chaff::cli
