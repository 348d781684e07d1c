#pragma once

#include <string>

#include "base/types/counts.hpp"
#include "engine/pipeline/observer.hpp"

namespace chaff::training {

/// Copies a store that may be in use. The copy is verified before it is renamed to `backup_path`.
Totals backup_store(const std::string& store_path, const std::string& backup_path,
                    pipeline::Observer& observer);

/// Verifies the backup, and then replaces the store with it.
Totals restore_store(const std::string& store_path, const std::string& backup_path,
                     pipeline::Observer& observer);

}  // namespace chaff::training
