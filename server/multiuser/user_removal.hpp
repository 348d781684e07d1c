#pragma once

#include <string>

#include "engine/pipeline/observer.hpp"
#include "engine/training/store_options.hpp"

namespace chaff::multiuser {

struct RemovalReport {
  std::int64_t user_record_count = 0;
  std::int64_t site_record_count = 0;
  bool is_in_cluster = false;
};

/// Removes a user store, and the records aggregated from it into the site store. In a cluster an
/// empty store remains, whose outbox replicates the removal to the other servers. A corrupt user
/// store is deleted with a warning. Throws if the site store is missing although `sync-all` has
/// run.
RemovalReport remove_user(const training::StoreOptions& site_options,
                          const std::string& user_store_path, pipeline::Observer& observer);

}  // namespace chaff::multiuser
