#include "engine/training/backup.hpp"
#include "apps/cli/command.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/settings.hpp"

namespace chaff::cli {
namespace {

int run_backup(const options::Arguments& arguments, Output& output) {
  console::Console observer(arguments);
  const Totals totals = training::backup_store(options::get_store_path(arguments),
                                               arguments.get_operands().front(), observer);
  observer.finish_reporting();
  console::print_totals(arguments, output, "backed up", totals);
  return EX_OK;
}

}  // namespace

Command make_backup_command() {
  return {{"backup",
           "FILE",
           "Copy the store, even while it is in use",
           "The copy is checked first. Of existing files, only an earlier backup is replaced.",
           {},
           "chaff backup ~/chaff.backup"},
          run_backup};
}

}  // namespace chaff::cli
