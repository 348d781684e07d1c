#pragma once

#include <string>

#include "base/types/counts.hpp"
#include "engine/pipeline/observer.hpp"
#include "store/sqlite.hpp"

namespace chaff::training {

/// Verifies the file's integrity, and that the counts equal the sum over the training set. Throws
/// on failure.
Totals verify_store(const std::string& store_path, pipeline::Observer& observer);
/// Like `verify_store`, within the caller's transaction.
Totals verify_database(store::Database& database, pipeline::Observer& observer);

}  // namespace chaff::training
