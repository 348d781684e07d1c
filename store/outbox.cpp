#include "store/outbox.hpp"

#include <utility>
#include <variant>

#include "store/serialization.hpp"
#include "store/state.hpp"

namespace chaff::store {
namespace {

constexpr std::int64_t kUnknownBatchId = -1;  // No batch has a negative id.

// The value is the number of fields in the metadata: a former member's has a fourth, which is 0.
enum class MemberStatus : std::uint8_t { current = 3, former = 4 };

std::optional<ClusterMembership> read_cluster_position(Database& database, MemberStatus status) {
  std::vector<std::int64_t> fields;
  load_integers(read_metadata(database, "cluster"), fields);
  if (fields.size() != std::to_underlying(status)) return std::nullopt;
  return ClusterMembership{fields[0], fields[1], fields[2]};
}

void write_cluster_position(Database& database, MemberStatus status,
                            const ClusterMembership& membership) {
  std::vector fields{membership.last_batch_id, membership.applied_sequence,
                     membership.complete_sequence};
  fields.resize(std::to_underlying(status));
  std::string bytes;
  append_integers<std::int64_t>(bytes, fields);
  write_metadata(database, "cluster", bytes);
}

void insert_outbox_row(Database& database, const ChangeRow& change, const std::string& features) {
  const TrainingRecord& record = change.record;
  // An erasure must not reuse an id that is being sent, which `clear_outbox` would then delete.
  const std::int64_t row_id = database.query_integer("SELECT max(id) FROM outbox") + 1;
  if (change.kind == ChangeKind::erase) database.run("DELETE FROM outbox");
  database.run(
      "INSERT INTO outbox VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, "
      "row_checksum(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11))",
      row_id, static_cast<std::int64_t>(record.message_digest), std::to_underlying(record.label),
      record.weights.metadata, record.weights.body, record.timestamp, record.tokenizer_version,
      std::to_underlying(change.kind), Blob{features}, std::to_underlying(record.label_status),
      record.arrival_time);
}

}  // namespace

std::optional<ClusterMembership> read_membership(Database& database) {
  return read_cluster_position(database, MemberStatus::current);
}

void write_membership(Database& database, const ClusterMembership& membership) {
  write_cluster_position(database, MemberStatus::current, membership);
}

std::optional<ClusterMembership> read_former_membership(Database& database) {
  return read_cluster_position(database, MemberStatus::former);
}

void request_rejoin(Database& database) {
  for (const MemberStatus status : {MemberStatus::current, MemberStatus::former}) {
    if (read_cluster_position(database, status))
      write_cluster_position(database, status, {.last_batch_id = kUnknownBatchId});
  }
}

void leave_cluster(Database& database) {
  write_cluster_position(
      database, MemberStatus::former,
      read_membership(database).value_or(ClusterMembership{.last_batch_id = kUnknownBatchId}));
  database.run("DELETE FROM outbox WHERE kind = ?", std::to_underlying(ChangeKind::update_weights));
  // A corrupt row must not get a valid checksum.
  database.run(R"(
UPDATE outbox SET features = x'', checksum = row_checksum(
  id, identity, label, envelope_weight, body_weight, time, tokenizer, kind, x'', standing, arrival)
WHERE kind = ? AND checksum = row_checksum(
  id, identity, label, envelope_weight, body_weight, time, tokenizer, kind, features, standing, arrival))",
               std::to_underlying(ChangeKind::learn));
}

void drop_record_changes(Database& database) {
  database.run("DELETE FROM outbox WHERE kind IN (?, ?)", std::to_underlying(ChangeKind::learn),
               std::to_underlying(ChangeKind::update_weights));
}

// A weight update supersedes only older weight updates. Any other change supersedes all earlier
// ones.
void drop_superseded_changes(Database& database) {
  database.run(
      "DELETE FROM outbox WHERE id NOT IN (SELECT max(id) FROM outbox GROUP BY identity) AND id "
      "NOT IN "
      "(SELECT max(id) FROM outbox WHERE kind <> ? GROUP BY identity)",
      std::to_underlying(ChangeKind::update_weights));
}

void enqueue_change(Database& database, const Change& change) {
  const ChangeRow row = encode_change(change);
  insert_outbox_row(
      database, row,
      row.kind == ChangeKind::learn ? read_serialized_features(database, row.record) : "");
}

void enqueue_change_for_rejoin(Database& database, const Change& change) {
  if (!std::holds_alternative<WeightChange>(change) && !std::holds_alternative<LimitChange>(change))
    insert_outbox_row(database, encode_change(change), "");
}

std::vector<ChangeRow> read_outbox(Database& database, std::int64_t max_count,
                                   std::size_t max_bytes) {
  std::size_t total_bytes = 0;
  std::vector<ChangeRow> changes;
  for (Query row = database.query("SELECT * FROM outbox ORDER BY id LIMIT ?", max_count);
       total_bytes < max_bytes && row.step();) {
    total_bytes += row.get_bytes(8).size();
    changes.push_back({static_cast<ChangeKind>(row.get_integer(7)),
                       parse_record_row(database, row, "outbox", 9),
                       std::string(row.get_bytes(8))});
  }
  return changes;
}

void clear_outbox(Database& database, std::int64_t last_row_id) {
  database.run("DELETE FROM outbox WHERE id <= ?", last_row_id);
}

std::unordered_set<std::uint64_t> read_unsent_digests(Database& database) {
  std::unordered_set<std::uint64_t> message_digests;
  for (Query row = database.query("SELECT identity FROM outbox WHERE kind <> ?",
                                  std::to_underlying(ChangeKind::update_weights));
       row.step();) {
    message_digests.insert(static_cast<std::uint64_t>(row.get_integer(0)));
  }
  return message_digests;
}

std::int64_t get_outbox_size(Database& database) {
  return database.query_integer("SELECT count(*) FROM outbox");
}

}  // namespace chaff::store
