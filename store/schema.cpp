#include "store/schema.hpp"

#include <array>
#include <cstdint>
#include <format>
#include <utility>

#include "store/contacts.hpp"
#include "store/format_adapter.hpp"
#include "store/row_checksums.hpp"
#include "store/training_set.hpp"

namespace chaff::store {
namespace {

constexpr std::int64_t kApplicationId = 0x63686166;        // "chaf"
constexpr std::int64_t kExportApplicationId = 0x63686178;  // "chax"

// docs/store.md explains each table. Every run of the delivery hook parses this text, so it is kept
// short. A new store is created as version 1 and then migrated, so that all stores have the same
// schema.
constexpr const char* kVersion1 = R"(
CREATE TABLE state(model INTEGER NOT NULL, smoothing REAL, revision INTEGER NOT NULL,
  spam INTEGER NOT NULL, ham INTEGER NOT NULL, unfitted_spam INTEGER NOT NULL,
  unfitted_ham INTEGER NOT NULL, refit_time INTEGER NOT NULL, features INTEGER NOT NULL);
CREATE TABLE totals(feature_group INTEGER PRIMARY KEY, spam INTEGER NOT NULL, ham INTEGER NOT NULL,
  vocabulary INTEGER NOT NULL);
CREATE TABLE counts(last_id INTEGER PRIMARY KEY, entries BLOB NOT NULL);
CREATE TABLE changes(id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, features BLOB NOT NULL);
CREATE TABLE ledger(id INTEGER PRIMARY KEY, identity INTEGER NOT NULL UNIQUE, label INTEGER NOT NULL,
  envelope_weight INTEGER NOT NULL, body_weight INTEGER NOT NULL, time INTEGER NOT NULL,
  tokenizer INTEGER NOT NULL);
CREATE TABLE features(id INTEGER PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE outbox(id INTEGER PRIMARY KEY, identity, label, envelope_weight, body_weight, time,
  tokenizer, kind, features);
CREATE TABLE notes(name TEXT PRIMARY KEY, value BLOB NOT NULL);
)";

constexpr const char* kVersion1To2 = R"(
ALTER TABLE state ADD firm DEFAULT 0;
ALTER TABLE state ADD max_messages DEFAULT 0;
ALTER TABLE state ADD checksum DEFAULT 0;
ALTER TABLE state ADD contacts DEFAULT 0;
ALTER TABLE state ADD spam_ids DEFAULT 0;
ALTER TABLE ledger ADD standing DEFAULT 0;
ALTER TABLE ledger ADD arrival DEFAULT 0;
ALTER TABLE outbox ADD standing DEFAULT 0;
ALTER TABLE outbox ADD arrival DEFAULT 0;
CREATE TABLE sketches(id INTEGER PRIMARY KEY, packed);
CREATE TABLE sketch_keys(last_id INTEGER PRIMARY KEY, entries);
CREATE TABLE contacts(last_id INTEGER PRIMARY KEY, entries);
CREATE TABLE events(kind, identity, time, folder, PRIMARY KEY(kind, identity)) WITHOUT ROWID;
)";

// One message may be moved in several accounts, so a move's source folder is part of its key.
constexpr const char* kVersion2To3 = R"(
CREATE TEMP TABLE old_events AS SELECT * FROM events;
DROP TABLE events;
CREATE TABLE events(kind, identity, time, folder, source, PRIMARY KEY(kind, identity, source))
  WITHOUT ROWID;
INSERT INTO events SELECT *, 0 FROM old_events;
DROP TABLE old_events;
)";

void complete_version_2(Database& database, State& state) {
  get_contacts_table(database).replace({});
  // Release 0.1 did not store the message limit, so a store above its default had a higher one.
  constexpr std::int64_t kVersion1DefaultLimit = 200'000;
  if (state.totals.get_total_messages() > kVersion1DefaultLimit)
    state.max_messages = kMaxMessageLimit;
}

void complete_version_3(Database& database, State& /*state*/) {
  sort_stored_features(database);
  add_row_checksums(database);
}

struct Migration {
  const char* sql;
  void (*convert_rows)(Database&, State&);  // Runs after `sql`.
  bool needs_refit;
};

// Entry i migrates version i + 1 to version i + 2.
constexpr std::array kMigrations{Migration{kVersion1To2, complete_version_2, true},
                                 Migration{kVersion2To3, complete_version_3, false}};
static_assert(kMigrations.size() + 1 == kFormatVersion);

}  // namespace

bool has_schema(Database& database) {
  const std::int64_t application_id = database.query_integer("PRAGMA application_id");
  if (application_id == 0 && database.query_integer("SELECT count(*) FROM sqlite_schema") == 0)
    return false;
  if (application_id != kApplicationId && application_id != kExportApplicationId) {
    throw Error(ErrorKind::invalid_data, database.get_path(),
                "is another program's database, not a chaff store");
  }
  const std::int64_t version = database.query_integer("PRAGMA user_version");
  if (version > kFormatVersion) {
    throw Error(ErrorKind::invalid_data, database.get_path(),
                std::format("was written by a newer chaff (format version {}; this one reads {})",
                            version, kFormatVersion));
  }
  if (version < 1) throw database.make_corruption_error("the format version is missing");
  return true;
}

bool is_export(Database& database) {
  return database.query_integer("PRAGMA application_id") == kExportApplicationId;
}

void mark_as_export(Database& database) {
  database.run_script(std::format("PRAGMA application_id = {}", kExportApplicationId));
}

void create_schema(Database& database, const Model& model) {
  database.run_script(std::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                  kApplicationId, 1, kVersion1));
  Query insert_query =
      database.query("INSERT INTO state VALUES (?, nullif(?, -1), 0, 0, 0, 0, 0, 0, 0)",
                     std::to_underlying(model.kind));
  insert_query.bind_real(2, model.smoothing.value_or(-1));
  insert_query.step();
  adapt_to_format_version(database);
}

void sort_stored_features(Database& database) {
  for (const auto& [select_sql, update_sql] :
       {std::pair("SELECT id, packed FROM features", "UPDATE features SET packed = ? WHERE id = ?"),
        std::pair("SELECT id, features FROM outbox WHERE kind = 0",
                  "UPDATE outbox SET features = ? WHERE id = ?")}) {
    for (Query row = database.query(select_sql); row.step();)
      database.run(update_sql, Blob{sort_serialized_features(row.get_bytes(1))},
                   row.get_integer(0));
  }
}

UpgradeResult upgrade_schema(Database& database, State& state) {
  UpgradeResult result;
  for (int version = database.get_format_version(); version < kFormatVersion; ++version) {
    const Migration& migration = kMigrations.at(static_cast<std::size_t>(version - 1));
    // Overwrites the unsorted features, in case the VACUUM after the commit fails.
    database.run_script("PRAGMA secure_delete = ON");
    remove_format_adapter(database);
    database.run_script(std::format("{}; PRAGMA user_version = {}", migration.sql, version + 1));
    adapt_to_format_version(database);
    migration.convert_rows(database, state);
    result = {true, result.needs_refit || migration.needs_refit};
  }
  return result;
}

}  // namespace chaff::store
