#include "sync/account/sync_context.hpp"

namespace chaff::account {

void SyncContext::save_state(const std::function<void(training::Trainer&)>& extra_writes) const {
  if (options.pass_options.dry_run) return;
  training::Trainer trainer(options.store, store::IfMissing::create, listener);
  store::write_imap_state(trainer.get_transaction().get_database(), options.name, state);
  if (extra_writes) extra_writes(trainer);
  trainer.commit();
}

}  // namespace chaff::account
