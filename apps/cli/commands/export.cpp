#include "engine/training/export.hpp"

#include "apps/cli/command.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/settings.hpp"

namespace chaff::cli {
namespace {

int run_export(const options::Arguments& arguments, Output& output) {
  console::Console observer(arguments);
  const Totals totals = training::export_store(options::get_store_path(arguments),
                                               arguments.get_operands().front(), observer);
  observer.finish_reporting();
  console::print_totals(arguments, output, "exported the counts of", totals);
  return EX_OK;
}

}  // namespace

Command make_export_command() {
  return {{"export",
           "FILE",
           "Write a read-only store that others can classify with",
           "It has counts only: no training records, no correspondents, and no feature that occurs "
           "in a single message. Of existing files, only an earlier export is replaced.",
           {},
           "chaff export ~/shared.db"},
          run_export};
}

}  // namespace chaff::cli
