#pragma once

// Builds the site store from the user stores, so that no single user can poison it.
//
// - Each user contributes their newest records, up to about twice the median user's count.
// - An outlier user, whose labels the other users' mail often contradicts, contributes nothing.
// - A record that the other users' mail contradicts is excluded, as is spam that any user labels
// ham.
// - Aggregated records are unverified in the site store, so they can become suspected mislabels.
//
// Excluded records still apply to their own user. Records learned directly into the site store are
// kept.
// Known limit: with only two users who contradict each other, the outlier cannot be identified.

#include <string>
#include <vector>

#include "engine/training/train.hpp"

namespace chaff::multiuser {

struct AggregationReport : training::TrainReport {
  std::int64_t removed_count = 0;
  std::vector<std::string> outlier_user_keys;
};

/// An unreadable user store is reported to `observer`. In that case, previously aggregated records
/// are kept, except those of outlier users.
AggregationReport aggregate_user_records(const training::StoreOptions& site_options,
                                         const std::string& users_directory,
                                         pipeline::Observer& observer);

}  // namespace chaff::multiuser
