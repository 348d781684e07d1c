#include "server/cluster/schema.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <format>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "store/training_set.hpp"

namespace chaff::cluster {
namespace {

// Building an index or dropping a table cannot be split into pages.
constexpr std::chrono::minutes kMigrationCallTimeout{10};
constexpr std::int64_t kMigrationPageRows = 1000;

constexpr const char* kLockSchemaSql = "SELECT pg_advisory_xact_lock(hashtext('chaff_cluster'))";

constexpr double kLaplaceSentinel = -1;

// Features are in a separate table, so that a refit does not rewrite them.
constexpr std::array kSchemaVersion1Sql{
    R"(CREATE TABLE chaff_cluster(schema_version bigint NOT NULL, tokenizer bigint NOT NULL,
         model bigint NOT NULL, smoothing_bits bigint NOT NULL, id bigint NOT NULL,
         last_sequence bigint NOT NULL))",
    "CREATE TABLE chaff_owners(owner bytea PRIMARY KEY, last_sequence bigint NOT NULL)",
    "CREATE INDEX ON chaff_owners(last_sequence)",
    "CREATE TABLE chaff_batches(owner bytea, sequence bigint, mark bigint NOT NULL UNIQUE, PRIMARY "
    "KEY (owner, sequence))",
    R"(CREATE TABLE chaff_ledger(owner bytea, identity bigint, label bigint NOT NULL,
         envelope_weight bigint NOT NULL, body_weight bigint NOT NULL, time bigint NOT NULL,
         tokenizer bigint NOT NULL, sequence bigint NOT NULL, learned_sequence bigint NOT NULL,
         PRIMARY KEY (owner, identity)))",
    "CREATE INDEX ON chaff_ledger(owner, sequence)",
    R"(CREATE TABLE chaff_features(owner bytea, identity bigint, packed bytea NOT NULL,
         PRIMARY KEY (owner, identity)))",
    "ALTER TABLE chaff_features ALTER packed SET STORAGE EXTERNAL",
    "INSERT INTO chaff_cluster VALUES (0, 1, 0, 0, 0, 0)"};

// In version 2, each record has its own tokenizer version.
constexpr std::array kMigrateVersion1To2Sql{
    "ALTER TABLE chaff_ledger ADD standing bigint NOT NULL DEFAULT 0, "
    "ADD arrival bigint NOT NULL DEFAULT 0",
    "ALTER TABLE chaff_owners ADD expired_sequence bigint NOT NULL DEFAULT 0",
    "CREATE INDEX ON chaff_ledger(time) WHERE label = -1",
    "ALTER TABLE chaff_cluster DROP tokenizer"};

// In version 3, features are sorted. They get a new table, because an update would leave the old
// rows on disk. The column's new name rejects a batch that an old server has already begun.
constexpr std::array kMigrateVersion2To3Sql{
    R"(CREATE TABLE chaff_sorted_features(owner bytea, identity bigint, sorted bytea NOT NULL,
         PRIMARY KEY (owner, identity)))",
    "ALTER TABLE chaff_sorted_features ALTER sorted SET STORAGE EXTERNAL"};

void move_to_sorted_features(PostgresConnection& connection) {
  constexpr const char* kFirstPageSql =
      "SELECT owner, identity, packed FROM chaff_features ORDER BY owner, identity LIMIT $1";
  constexpr const char* kNextPageSql =
      "SELECT owner, identity, packed FROM chaff_features WHERE (owner, identity) > ($2, $3) "
      "ORDER BY owner, identity LIMIT $1";
  for (ResultSet page = connection.execute(kFirstPageSql, {kMigrationPageRows}); page.size() > 0;) {
    std::vector<std::string_view> owners;
    std::vector<std::int64_t> message_digests;
    std::vector<std::string> features;
    for (int row = 0; row < page.size(); ++row) {
      owners.push_back(page.get_bytes(row, 0));
      message_digests.push_back(page.get_int64(row, 1));
      features.push_back(store::sort_serialized_features(page.get_bytes(row, 2)));
    }
    connection.execute(
        "INSERT INTO chaff_sorted_features SELECT * FROM unnest($1, $2, $3)",
        {owners, message_digests, std::vector<std::string_view>(features.begin(), features.end())});
    page = connection.execute(kNextPageSql,
                              {kMigrationPageRows, owners.back(), message_digests.back()});
  }
  connection.execute("DROP TABLE chaff_features");
  connection.execute("ALTER TABLE chaff_sorted_features RENAME TO chaff_features");
}

struct SchemaMigration {
  std::span<const char* const> statements;
  void (*convert_rows)(PostgresConnection&) = nullptr;  // Runs after `statements`.
};

// The entry at index N migrates from version N, where 0 is an empty database.
constexpr auto kSchemaMigrations =
    std::to_array<SchemaMigration>({{kSchemaVersion1Sql},
                                    {kMigrateVersion1To2Sql},
                                    {kMigrateVersion2To3Sql, move_to_sorted_features}});
static_assert(std::ssize(kSchemaMigrations) == kSchemaVersion);

// The new id forces servers of an old version to reconnect, after which they stop replicating and
// keep their changes until they are upgraded.
void apply_migrations(PostgresConnection& connection, std::int64_t old_version) {
  connection.set_transaction_timeout(kMigrationCallTimeout);
  for (const auto& [statements, convert_rows] :
       std::span(kSchemaMigrations).subspan(static_cast<std::size_t>(old_version))) {
    for (const char* statement : statements) connection.execute(statement);
    if (convert_rows != nullptr) convert_rows(connection);
  }
  connection.execute("UPDATE chaff_cluster SET schema_version = $1, id = (random() * 1e18)::bigint",
                     {kSchemaVersion});
}

// Queries the catalog, since `to_regclass` may use a cache that an advisory lock does not refresh.
bool has_cluster_table(PostgresConnection& connection) {
  return connection
             .execute(
                 "SELECT 1 FROM pg_class WHERE relname = 'chaff_cluster' AND "
                 "pg_table_is_visible(oid)")
             .size() > 0;
}

ClusterHeader read_cluster_header(PostgresConnection& connection) {
  const std::int64_t version =
      connection.execute("SELECT schema_version FROM chaff_cluster").get_int64(0, 0);
  if (version < 1 || version > kSchemaVersion) {
    throw Error(
        ErrorKind::config,
        std::format("the cluster has schema version {}, but this chaffd supports versions 1 to {}",
                    version, kSchemaVersion));
  }
  const ResultSet row = connection.execute("SELECT model, smoothing_bits, id FROM chaff_cluster");
  ClusterHeader header{version, row.get_int64(0, 2)};
  header.model.kind = row.get_int64(0, 0) == 0 ? ModelKind::standard : ModelKind::textbook;
  if (const auto smoothing = std::bit_cast<double>(row.get_int64(0, 1));
      smoothing != kLaplaceSentinel)
    header.model.smoothing = smoothing;
  return header;
}

}  // namespace

ClusterHeader read_or_create_schema(PostgresConnection& connection, const Model& model) {
  connection.begin_transaction();
  // Locks only an empty database, so that a server starts without waiting for another's migration.
  if (!has_cluster_table(connection)) connection.execute(kLockSchemaSql);
  if (!has_cluster_table(connection)) {
    apply_migrations(connection, 0);
    connection.execute("UPDATE chaff_cluster SET model = $1, smoothing_bits = $2",
                       {std::to_underlying(model.kind),
                        std::bit_cast<std::int64_t>(model.smoothing.value_or(kLaplaceSentinel))});
  }
  const ClusterHeader header = read_cluster_header(connection);
  connection.commit_transaction();
  return header;
}

ClusterHeader migrate_schema(PostgresConnection& connection) {
  connection.begin_transaction();
  connection.execute(kLockSchemaSql);
  // Excludes the writers of every version, which all lock this table first.
  connection.execute("LOCK TABLE chaff_cluster IN EXCLUSIVE MODE");
  if (const std::int64_t version = read_cluster_header(connection).schema_version;
      version < kSchemaVersion)
    apply_migrations(connection, version);
  const ClusterHeader header = read_cluster_header(connection);
  connection.commit_transaction();
  return header;
}

}  // namespace chaff::cluster
