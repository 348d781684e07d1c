#include <string>

#include "apps/cli/command.hpp"
#include "apps/console/results.hpp"
#include "apps/options/settings.hpp"
#include "engine/training/replication.hpp"

namespace chaff::cli {
namespace {

int run_leave(const options::Arguments& arguments, Output& output) {
  const std::string path = options::get_store_path(arguments);
  store::require_writable(path);
  const bool has_left_cluster = training::leave_cluster({path});
  console::print_result(
      arguments, output, JsonObject().add("left", has_left_cluster),
      has_left_cluster ? "the store has left its cluster" : "the store is in no cluster");
  return EX_OK;
}

}  // namespace

Command make_leave_command() {
  return {
      {"leave",
       "",
       "Remove the store from its cluster",
       "It keeps all that it has learned. It joins again when chaffd runs on it with --cluster, "
       "and then sends what it has learned and forgotten meanwhile.",
       {},
       "chaff leave --db /var/lib/chaff/chaff.db"},
      run_leave};
}

}  // namespace chaff::cli
