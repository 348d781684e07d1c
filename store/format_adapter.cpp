#include "store/format_adapter.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>

#include "store/serialization.hpp"

namespace chaff::store {
namespace {

struct View {
  int version;  // The format version that needs it.
  const char* name;
  const char* query;
};

constexpr auto kViews = std::to_array<View>({
    // One flipped bit turns version 3 into 1, and must not turn off the checksums.
    {1, "state",
     "SELECT *, 0, 0, 0, 0, 0 FROM main.state "
     "WHERE 'contacts' NOT IN (SELECT name FROM main.sqlite_schema)"},
    {1, "ledger", "SELECT *, 0 AS standing, 0 AS arrival FROM main.ledger"},
    {1, "outbox", "SELECT *, 0 AS standing, 0 AS arrival FROM main.outbox"},
    {1, "sketches", "SELECT 0 AS id, 0 AS packed WHERE 0"},
    {1, "sketch_keys", "SELECT 0 AS last_id, 0 AS entries WHERE 0"},
    {1, "contacts", "SELECT 0 AS last_id, 0 AS entries WHERE 0"},
    {1, "events", "SELECT 0 AS kind, 0 AS identity, 0 AS time, 0 AS folder, 0 AS source WHERE 0"},
    {2, "events", "SELECT *, 0 AS source FROM main.events"},
});

}  // namespace

bool adapt_to_format_version(Database& database) {
  const auto version = static_cast<int>(database.query_integer("PRAGMA user_version"));
  if (version == database.get_format_version()) return false;
  remove_format_adapter(database);
  for (const View& view : kViews) {
    if (view.version == version)
      database.run_script(std::format("CREATE TEMP VIEW {} AS {}", view.name, view.query));
  }
  const int old_version = database.get_format_version();
  database.set_format_version(version);
  return std::ranges::any_of(kViews, [&](const View& view) {
    return view.version == version || view.version == old_version;
  });
}

void remove_format_adapter(Database& database) {
  for (const View& view : kViews) {
    if (view.version == database.get_format_version())
      database.run_script(std::format("DROP VIEW IF EXISTS temp.{}", view.name));
  }
}

// Each entry is three 64-bit integers: an incompatible key, the message digest, and the start of
// any training delay with the label in its lowest bit. The key is discarded, so each file is opened
// once more and matched by its digest.
SyncState parse_version_1_sync_state(std::string_view bytes) {
  SyncState state;
  for (BlobReader reader(bytes); !reader.is_at_end();) {
    reader.read_integer<std::uint64_t>();
    const auto message_digest = reader.read_integer<std::uint64_t>();
    const auto time_and_label = reader.read_integer<std::int64_t>();
    const auto label = static_cast<Label>(time_and_label & 1);
    const std::int64_t delay_start = time_and_label >> 2;
    state.entries.push_back(
        {.message_digest = message_digest,
         .folder_label = label,
         .keyword = KeywordState::unknown,
         .training_delay = delay_start != 0 ? TrainingDelay::until_grace_ends : TrainingDelay::none,
         .moved_by = delay_start != 0 && label == Label::spam ? MovedBy::filter : MovedBy::unknown,
         .is_from_older_release = true,
         .arrival_time = delay_start});
  }
  return state;
}

// The entries have no sender. Their keyword is also `not_junk` for a reply or a flag.
SyncState parse_version_2_sync_state(std::string_view bytes) {
  SyncState state = parse_sync_state(bytes, false);
  for (SyncEntry& entry : state.entries) entry.is_from_older_release = true;
  return state;
}

}  // namespace chaff::store
