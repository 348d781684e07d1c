#include "engine/training/refit.hpp"

#include <optional>
#include <utility>

#include "engine/training/trainer.hpp"

namespace chaff::training {

Totals refit_store(StoreOptions store_options, pipeline::Observer& observer) {
  store_options.refit_policy = RefitPolicy::immediate;
  Trainer trainer(store_options, store::IfMissing::fail, observer);
  trainer.commit();
  return trainer.get_transaction().get_totals();
}

void refit_from_snapshot(const StoreOptions& store_options, pipeline::Observer& observer) try {
  const auto snapshot_database = store::open_for_reading(store_options.path);
  std::optional<store::Transaction> snapshot(std::in_place, *snapshot_database,
                                             store::Access::read);
  FitResult fit = fit_training_set(*snapshot_database, store::read_state(*snapshot_database).model,
                                   store_options, observer);
  Trainer trainer(store_options, store::IfMissing::fail, observer);
  trainer.get_transaction().apply_fit(std::move(fit), *snapshot_database);
  snapshot.reset();
  trainer.commit();
} catch (const store::CorruptionError&) {
  refit_store(store_options, observer);
}

}  // namespace chaff::training
