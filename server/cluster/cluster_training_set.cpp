#include "server/cluster/cluster_training_set.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "classify/verdict.hpp"

namespace chaff::cluster {
namespace {

using store::ChangeKind;
using store::ChangeRow;

// Special values of the label column.
constexpr std::int64_t kForgottenCode = -1;
constexpr std::int64_t kLimitCode = -2;
constexpr std::int64_t kContactCode = -3;
constexpr std::int64_t kErasureCode = -4;

// $1 is the owner, and $2 the last sequence number before these changes. The later change wins,
// except that a verified record (status 2 or 3) always wins over an unverified one.
constexpr const char* kUpsertSql = R"(
WITH given AS (
  SELECT * FROM unnest($3, $4, $5, $6, $7, $8, $9, $10, $11) WITH ORDINALITY
    AS given(identity, label, envelope_weight, body_weight, standing, time, tokenizer, arrival, packed,
             ordinal)),
put AS (
  INSERT INTO chaff_ledger
  SELECT $1, identity, label, envelope_weight, body_weight, time, tokenizer, $2 + ordinal, $2 + ordinal,
    standing, arrival
  FROM given ON CONFLICT (owner, identity) DO UPDATE
  SET (label, envelope_weight, body_weight, time, tokenizer, sequence, learned_sequence, standing,
       arrival) =
    (excluded.label, excluded.envelope_weight, excluded.body_weight, excluded.time,
     excluded.tokenizer, excluded.sequence, excluded.sequence, excluded.standing, excluded.arrival)
  WHERE CASE WHEN least(excluded.label, chaff_ledger.label) >= 0
                  AND (excluded.standing >= 2) <> (chaff_ledger.standing >= 2)
             THEN excluded.standing >= 2 ELSE excluded.time > chaff_ledger.time END
  RETURNING identity)
INSERT INTO chaff_features SELECT $1, identity, packed FROM given JOIN put USING (identity)
ON CONFLICT (owner, identity) DO UPDATE SET sorted = excluded.sorted)";

constexpr const char* kResequenceUnchangedSql = R"(
UPDATE chaff_ledger AS old SET (sequence, learned_sequence) = ($2 + ordinal, $2 + ordinal)
FROM unnest($3) WITH ORDINALITY AS given(identity, ordinal)
WHERE old.owner = $1 AND old.identity = given.identity AND old.sequence <= $2)";

// A store whose last batch has been deleted from chaff_batches resends all its records.
constexpr const char* kEndBatchSql = R"(
WITH expired AS (DELETE FROM chaff_batches WHERE owner = $1 AND sequence < $2 - 10000000),
noted AS (INSERT INTO chaff_batches VALUES ($1, $2, 1 + (random() * 9e18)::bigint))
INSERT INTO chaff_owners VALUES ($1, $2) ON CONFLICT (owner) DO UPDATE SET last_sequence = $2)";

constexpr const char* kUpdateWeightsSql = R"(
UPDATE chaff_ledger AS old
SET (envelope_weight, body_weight, standing, sequence) =
  (given.envelope_weight, given.body_weight, given.standing, $2 + ordinal)
FROM unnest($3, $4, $5, $6, $7) WITH ORDINALITY
  AS given(identity, label, envelope_weight, body_weight, standing, ordinal)
WHERE old.owner = $1 AND old.identity = given.identity AND old.label = given.label
  AND (old.standing >= 2) = (given.standing >= 2)
  AND (old.envelope_weight, old.body_weight, old.standing) <>
      (given.envelope_weight, given.body_weight, given.standing))";

// Omits the features if the store already had them at its last complete synchronization.
constexpr const char* kFetchSql = R"(
SELECT sequence, identity, label, envelope_weight, body_weight, time, tokenizer,
  CASE WHEN learned_sequence > $3 THEN
    (SELECT sorted FROM chaff_features WHERE owner = $1 AND identity = chaff_ledger.identity) END,
  standing, arrival
FROM chaff_ledger WHERE owner = $1 AND sequence > $2 ORDER BY sequence LIMIT $4)";

constexpr const char* kExpireSql = R"(
WITH expired AS (
  DELETE FROM chaff_ledger WHERE (owner, identity) IN
    (SELECT owner, identity FROM chaff_ledger WHERE label = -1 AND time < $1 LIMIT $2)
  RETURNING owner, identity, sequence),
emptied AS (DELETE FROM chaff_features WHERE (owner, identity) IN (SELECT owner, identity FROM expired))
UPDATE chaff_owners SET expired_sequence = greatest(expired_sequence, last.sequence)
FROM (SELECT owner, max(sequence) AS sequence FROM expired GROUP BY owner) AS last
WHERE chaff_owners.owner = last.owner)";

// Runs after each batch, because a server that was offline may send records older than the erasure.
// The erasure row's digest, 2, is the one that `encode_change` uses.
constexpr const char* kEraseSql = R"(
WITH erasure AS (SELECT time FROM chaff_ledger WHERE owner = $1 AND identity = 2 AND label = -4),
erased AS (DELETE FROM chaff_ledger
           WHERE EXISTS (SELECT FROM erasure) AND owner = $1 AND time < (SELECT time FROM erasure)
           RETURNING identity)
DELETE FROM chaff_features WHERE owner = $1 AND identity IN (SELECT identity FROM erased))";

std::int64_t encode_label_column(ChangeKind kind, Label label) {
  if (kind == ChangeKind::forget) return kForgottenCode;
  if (kind == ChangeKind::contact) return kContactCode;
  if (kind == ChangeKind::erase) return kErasureCode;
  return kind == ChangeKind::limit ? kLimitCode : std::to_underlying(label);
}

ChangeKind decode_change_kind(std::int64_t label_column, bool lacks_features) {
  if (label_column == kContactCode) return ChangeKind::contact;
  if (label_column == kErasureCode) return ChangeKind::erase;
  if (label_column < 0) return label_column == kLimitCode ? ChangeKind::limit : ChangeKind::forget;
  return lacks_features ? ChangeKind::update_weights : ChangeKind::learn;
}

ChangeKind get_statement_kind(ChangeKind kind) {
  return kind == ChangeKind::update_weights ? kind : ChangeKind::learn;
}

// Returns the longest prefix of `changes` that one statement can apply: all of the same statement
// kind, and at most one per message.
std::span<const ChangeRow> get_first_statement_group(std::span<const ChangeRow> changes) {
  std::unordered_set<std::uint64_t> message_digests;
  const auto end = std::ranges::find_if(changes, [&](const ChangeRow& change) {
    return get_statement_kind(change.kind) != get_statement_kind(changes.front().kind) ||
           !message_digests.insert(change.record.message_digest).second;
  });
  return {changes.begin(), end};
}

void send_statement_group(PostgresConnection& connection, std::string_view owner,
                          std::int64_t sequence, std::span<const ChangeRow> statement_group) {
  std::array<std::vector<std::int64_t>, 8> columns;
  std::vector<std::string_view> features;
  for (const auto& [kind, record, serialized_features] : statement_group) {
    const std::array<std::int64_t, 8> row{static_cast<std::int64_t>(record.message_digest),
                                          encode_label_column(kind, record.label),
                                          record.weights.metadata,
                                          record.weights.body,
                                          std::to_underlying(record.label_status),
                                          record.timestamp,
                                          record.tokenizer_version,
                                          record.arrival_time};
    for (std::size_t i = 0; i < row.size(); ++i) columns[i].push_back(row[i]);
    features.emplace_back(serialized_features);
  }
  std::vector<Parameter> parameters{owner,      sequence,   columns[0], columns[1],
                                    columns[2], columns[3], columns[4]};
  const ChangeKind kind = statement_group.front().kind;
  if (kind == ChangeKind::update_weights) {
    connection.execute(kUpdateWeightsSql, parameters);
    return;
  }
  parameters.insert(parameters.end(), {columns[5], columns[6], columns[7], features});
  connection.execute(kUpsertSql, parameters);
  connection.execute(kResequenceUnchangedSql, {owner, sequence, columns[0]});
}

}  // namespace

ClusterTrainingSet::ClusterTrainingSet(const std::string& url, const std::optional<Model>& model)
    : connection_(url), header_(read_or_create_schema(connection_, model.value_or(Model{}))) {
  if (model && *model != header_.model)
    throw Error(
        ErrorKind::config,
        std::format("the cluster's model is {}, but that of this server's store is {}",
                    classify::describe_model(header_.model), classify::describe_model(*model)));
}

std::vector<std::string> ClusterTrainingSet::find_owners_changed_since(std::int64_t sequence) {
  const ResultSet rows = connection_.execute(
      "SELECT id, c.last_sequence, owner FROM chaff_cluster c LEFT JOIN chaff_owners o ON "
      "o.last_sequence > $1",
      {sequence});
  if (rows.get_int64(0, 0) != header_.cluster_id)
    throw ConnectionError("the cluster's tables were recreated");
  last_sequence_ = rows.get_int64(0, 1);
  std::vector<std::string> owners;
  for (int row = 0; row < rows.size() && !rows.is_null(row, 2); ++row)
    owners.emplace_back(rows.get_bytes(row, 2));
  return owners;
}

bool ClusterTrainingSet::has_last_batch(const std::string& owner,
                                        const store::ClusterMembership& membership) {
  return membership.last_batch_id == 0 ||
         connection_
                 .execute("SELECT 1 FROM chaff_batches WHERE owner = $1 AND mark = $2",
                          {std::string_view(owner), membership.last_batch_id})
                 .size() > 0;
}

// Behind a pooler, the database can change between two transactions of one connection.
void ClusterTrainingSet::require_last_batch(const std::string& owner,
                                            const store::ClusterMembership& membership) {
  if (!has_last_batch(owner, membership))
    throw ConnectionError(std::format("the cluster has lost batch {}", membership.last_batch_id));
}

std::int64_t ClusterTrainingSet::get_last_batch_id(const std::string& owner) {
  return connection_
      .execute("SELECT mark FROM chaff_batches WHERE owner = $1 ORDER BY sequence DESC LIMIT 1",
               {std::string_view(owner)})
      .get_int64(0, 0);
}

std::vector<std::uint64_t> ClusterTrainingSet::fetch_live_keys(const std::string& owner) {
  const ResultSet rows =
      connection_.execute("SELECT identity FROM chaff_ledger WHERE owner = $1 AND label <> $2",
                          {std::string_view(owner), kForgottenCode});
  std::vector<std::uint64_t> keys;
  keys.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row)
    keys.push_back(static_cast<std::uint64_t>(rows.get_int64(row, 0)));
  std::ranges::sort(keys);
  return keys;
}

std::int64_t ClusterTrainingSet::get_expired_sequence(const std::string& owner) {
  return connection_
      .execute("SELECT max(expired_sequence) FROM chaff_owners WHERE owner = $1",
               {std::string_view(owner)})
      .get_int64(0, 0);
}

bool ClusterTrainingSet::expire_tombstones() {
  const std::int64_t expiry_time =
      store::get_time_microseconds() - std::chrono::microseconds(kTombstoneLifetime).count();
  connection_.begin_transaction();
  // Acquires the lock that writers acquire first, to avoid a deadlock with them.
  connection_.execute("SELECT 1 FROM chaff_cluster FOR UPDATE");
  connection_.execute(kExpireSql, {expiry_time, kMaxPageChanges});
  const bool has_more =
      connection_
          .execute("SELECT 1 FROM chaff_ledger WHERE label = -1 AND time < $1 LIMIT 1",
                   {expiry_time})
          .size() > 0;
  connection_.commit_transaction();
  return has_more;
}

void ClusterTrainingSet::send_changes(const std::string& owner, std::span<const ChangeRow> changes,
                                      store::ClusterMembership& membership) {
  connection_.begin_transaction();
  require_last_batch(owner, membership);
  const std::int64_t batch_end_sequence =
      connection_
          .execute(
              "UPDATE chaff_cluster SET last_sequence = last_sequence + $1 RETURNING last_sequence",
              {std::int64_t{std::ssize(changes)}})
          .get_int64(0, 0);
  while (!changes.empty()) {
    const auto statement_group = get_first_statement_group(changes);
    send_statement_group(connection_, owner, batch_end_sequence - std::ssize(changes),
                         statement_group);
    changes = changes.subspan(statement_group.size());
  }
  connection_.execute(kEraseSql, {std::string_view(owner)});
  connection_.execute(kEndBatchSql, {std::string_view(owner), batch_end_sequence});
  membership.last_batch_id = get_last_batch_id(owner);
  connection_.commit_transaction();
}

ChangePage ClusterTrainingSet::fetch_changes(const std::string& owner,
                                             store::ClusterMembership& membership) {
  connection_.begin_transaction(Isolation::repeatable_read);
  require_last_batch(owner, membership);
  const ResultSet rows =
      connection_.execute(kFetchSql, {std::string_view(owner), membership.applied_sequence,
                                      membership.complete_sequence, kMaxPageChanges});
  ChangePage page;
  for (int row = 0; row < rows.size(); ++row) {
    membership.applied_sequence = rows.get_int64(row, 0);
    page.changes.push_back({decode_change_kind(rows.get_int64(row, 2), rows.is_null(row, 7)),
                            {0,
                             static_cast<std::uint64_t>(rows.get_int64(row, 1)),
                             rows.get_int64(row, 2) == 1 ? Label::spam : Label::ham,
                             {static_cast<std::uint32_t>(rows.get_int64(row, 3)),
                              static_cast<std::uint32_t>(rows.get_int64(row, 4))},
                             rows.get_int64(row, 5),
                             static_cast<int>(rows.get_int64(row, 6)),
                             static_cast<store::LabelStatus>(rows.get_int64(row, 8)),
                             rows.get_int64(row, 9)},
                            std::string(rows.get_bytes(row, 7))});
  }
  if (rows.size() > 0) membership.last_batch_id = get_last_batch_id(owner);
  if (rows.size() < kMaxPageChanges) {
    const std::int64_t expired_sequence = get_expired_sequence(owner);
    if (membership.complete_sequence < expired_sequence) page.live_keys = fetch_live_keys(owner);
    membership.applied_sequence = std::max(membership.applied_sequence, expired_sequence);
    membership.complete_sequence = membership.applied_sequence;
  }
  connection_.commit_transaction();
  return page;
}

}  // namespace chaff::cluster
