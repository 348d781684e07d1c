#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "store/imap_state.hpp"
#include "store/state.hpp"

namespace chaff::training {

/// Counts of classification outcomes, derived from user feedback.
struct OutcomeCounts {
  std::int64_t true_positive_count = 0;
  std::int64_t false_negative_count = 0;
  std::int64_t false_positive_count = 0;
};

/// A user store is layered on the site store, so it needs no minimum number of training records.
enum class StoreScope : std::uint8_t { site, user };

struct StoreHealth {
  store::State state;
  std::int64_t size_bytes = 0;
  int format_version = 0;
  int tokenizer_version = 0;
  PerClass<std::int64_t> last_learned_time;  // 0 if the class was never learned.
  std::int64_t suspected_mislabel_count = 0;
  std::int64_t correspondent_count = 0;
  std::int64_t waiting_count = 0;
  OutcomeCounts last_week;
  OutcomeCounts last_month;
  std::vector<store::ImapActivity> imap_accounts;
  bool is_ready = false;
  /// Recommendations for improving accuracy, one sentence each.
  std::vector<std::string> advice;
};

StoreHealth compute_store_health(const std::string& store_path,
                                 StoreScope scope = StoreScope::site);

}  // namespace chaff::training
