#include "engine/training/store_options.hpp"

#include <format>

#include "classify/verdict.hpp"

namespace chaff::training {

Model resolve_training_model(const StoreOptions& options) {
  const auto database = store::open_if_exists(options.path);
  if (!database) return options.model.value_or(Model{});
  store::require_writable(options.path);
  const store::Transaction snapshot(*database, store::Access::read);
  const Model model = store::read_state(*database).model;
  require_matching_model(options, model);
  return model;
}

void require_matching_model(const StoreOptions& options, const Model& stored_model) {
  if (!options.model || *options.model == stored_model) return;
  throw Error(
      ErrorKind::usage, options.path,
      std::format(
          "the store's model is {} and cannot be changed to {}; train a new store with --db",
          classify::describe_model(stored_model), classify::describe_model(*options.model)));
}

}  // namespace chaff::training
