#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/types/counts.hpp"
#include "store/sqlite.hpp"

namespace chaff::store {

inline constexpr std::int64_t kMaxMessageLimit = 100'000'000;

/// The store-wide data: everything that is neither per feature nor per message.
struct State {
  Model model;
  Totals totals;
  /// A random value, regenerated on each change, so that a restored store is never mistaken for a
  /// later revision.
  std::int64_t revision = 0;
  /// Number of messages learned, relabeled or forgotten since the last refit.
  PerClass<std::int64_t> changes_since_refit;
  std::int64_t refit_time = 0;
  /// Number of records that have a sketch.
  std::int64_t verified_record_count = 0;
  /// The most recently set message limit; 0 for no limit.
  std::int64_t max_messages = 0;
  /// The contacts are counted separately, according to `Contact::is_auxiliary`.
  std::int64_t contact_count = 0;
  std::int64_t auxiliary_contact_count = 0;
};

/// Throws `CorruptionError` on a checksum mismatch.
State read_state(Database& database);
/// Recovers what a refit needs from a possibly corrupt state: the model and the message limit.
State salvage_state(Database& database);
std::int64_t read_revision(Database& database);

/// Returns the size of the file, excluding free pages.
std::int64_t get_used_bytes(Database& database);

/// Writes `state` under a new revision.
void write_state(Database& database, State& state);

/// Metadata is key-value data that `sync` and the cluster persist between runs. A missing `key`
/// reads as an empty string.
std::string read_metadata(Database& database, std::string_view key);
void write_metadata(Database& database, std::string_view key, std::string_view value);
std::vector<std::string> list_metadata_keys(Database& database);
void remove_metadata(Database& database, std::string_view key);

}  // namespace chaff::store
