#include "store/state.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "store/checksum.hpp"

namespace chaff::store {
namespace {

std::int64_t compute_state_checksum(const Database& database, const State& state) {
  std::vector<std::int64_t> fields{
      std::to_underlying(state.model.kind),
      std::bit_cast<std::int64_t>(state.model.smoothing.value_or(-1) + 0.0),
      state.totals.message_counts.spam,
      state.totals.message_counts.ham,
      state.totals.feature_count,
      state.verified_record_count,
      state.max_messages,
      state.contact_count};
  if (database.has_row_checksums())
    fields.append_range(std::array{state.revision, state.changes_since_refit.spam,
                                   state.changes_since_refit.ham, state.refit_time,
                                   state.auxiliary_contact_count});
  for (const auto& [group, totals] : state.totals.groups)
    fields.insert(fields.end(), {std::to_underlying(group), totals.counts.spam, totals.counts.ham,
                                 totals.vocabulary_size});
  std::string bytes;
  append_integers<std::int64_t>(bytes, fields);
  return static_cast<std::int64_t>(compute_stable_hash(bytes));
}

// A range check for format version 1, which has no checksum.
bool has_valid_ranges(const State& state) {
  const auto is_valid_count = [](std::int64_t value) {
    return value >= 0 && value < std::int64_t{1} << 56;
  };
  std::vector<std::int64_t> counts{state.totals.message_counts.spam,
                                   state.totals.message_counts.ham, state.totals.feature_count};
  for (const auto& [group, totals] : state.totals.groups)
    counts.insert(counts.end(), {totals.counts.spam, totals.counts.ham, totals.vocabulary_size});
  return state.model.kind <= ModelKind::textbook && state.model.smoothing.value_or(0) >= 0 &&
         std::ranges::all_of(counts, is_valid_count);
}

// Returns the stored state, and whether it is valid.
std::pair<State, bool> read_unchecked_state(Database& database) {
  Query row = database.query("SELECT * FROM state");
  if (!row.step()) throw database.make_corruption_error("table state is empty");
  State state;
  state.model.kind = static_cast<ModelKind>(row.get_integer(0));
  if (!row.is_null(1)) state.model.smoothing = row.get_real(1);
  state.revision = row.get_integer(2);
  state.totals.message_counts = {row.get_integer(3), row.get_integer(4)};
  state.changes_since_refit = {row.get_integer(5), row.get_integer(6)};
  state.refit_time = row.get_integer(7);
  state.totals.feature_count = row.get_integer(8);
  state.verified_record_count = row.get_integer(9);
  state.max_messages = row.get_integer(10);
  state.contact_count = row.get_integer(12);
  state.auxiliary_contact_count = row.get_integer(13);
  for (Query group_row = database.query("SELECT * FROM totals"); group_row.step();) {
    state.totals.groups[static_cast<Group>(group_row.get_integer(0))] = {
        {group_row.get_integer(1), group_row.get_integer(2)}, group_row.get_integer(3)};
  }
  return {state, database.has_checksums()
                     ? row.get_integer(11) == compute_state_checksum(database, state)
                     : has_valid_ranges(state)};
}

}  // namespace

State read_state(Database& database) {
  auto [state, is_valid] = read_unchecked_state(database);
  if (!is_valid)
    throw database.make_corruption_error(
        "the totals are invalid; run \"chaff refit\" to repair them");
  return state;
}

State salvage_state(Database& database) {
  auto [state, is_valid] = read_unchecked_state(database);
  if (is_valid) return state;
  // The textbook model gives every message the weight 1.
  const bool is_textbook =
      database.query_integer("SELECT min(envelope_weight = 1 AND body_weight = 1) FROM ledger") ==
      1;
  const bool has_smoothing = is_textbook && state.model.smoothing >= 0.0;
  // The stored limit may be corrupt, so it must not cause any pruning.

  return {.model = {is_textbook ? ModelKind::textbook : ModelKind::standard,
                    has_smoothing ? state.model.smoothing : std::nullopt},
          .max_messages = state.max_messages == 0 ? 0 : kMaxMessageLimit};
}

std::int64_t read_revision(Database& database) {
  return database.query_integer("SELECT revision FROM state");
}

std::int64_t get_used_bytes(Database& database) {
  const std::int64_t used_page_count =
      database.query_integer("PRAGMA page_count") - database.query_integer("PRAGMA freelist_count");
  return used_page_count * database.query_integer("PRAGMA page_size");
}

void write_state(Database& database, State& state) {
  state.revision = database.query_integer("SELECT random()");
  database.run(
      "UPDATE state SET revision = ?, spam = ?, ham = ?, unfitted_spam = ?, unfitted_ham = ?, "
      "refit_time = ?, features = ?, firm = ?, max_messages = ?, checksum = ?, model = ?, contacts "
      "= ?, spam_ids = ?",
      state.revision, state.totals.message_counts.spam, state.totals.message_counts.ham,
      state.changes_since_refit.spam, state.changes_since_refit.ham, state.refit_time,
      state.totals.feature_count, state.verified_record_count, state.max_messages,
      compute_state_checksum(database, state), std::to_underlying(state.model.kind),
      state.contact_count, state.auxiliary_contact_count);
  if (!state.model.smoothing) database.run("UPDATE state SET smoothing = NULL");
  database.run("DELETE FROM totals");
  for (const auto& [group, totals] : state.totals.groups) {
    database.run("INSERT INTO totals VALUES (?, ?, ?, ?)", std::to_underlying(group),
                 totals.counts.spam, totals.counts.ham, totals.vocabulary_size);
  }
}

std::string read_metadata(Database& database, std::string_view key) {
  Query row = database.query("SELECT * FROM notes WHERE name = ?", key);
  if (!row.step()) return {};
  row.verify_row("notes");
  return std::string(row.get_bytes(1));
}

void write_metadata(Database& database, std::string_view key, std::string_view value) {
  database.run("REPLACE INTO notes VALUES (?1, ?2, row_checksum(?1, ?2))", key, Blob{value});
}

std::vector<std::string> list_metadata_keys(Database& database) {
  std::vector<std::string> keys;
  for (Query row = database.query("SELECT name FROM notes"); row.step();)
    keys.emplace_back(row.get_bytes(0));
  return keys;
}

void remove_metadata(Database& database, std::string_view key) {
  database.run("DELETE FROM notes WHERE name = ?", key);
}

}  // namespace chaff::store
