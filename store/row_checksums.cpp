#include "store/row_checksums.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>
#include <ranges>
#include <string_view>

#include "base/common/join.hpp"
#include "store/outbox.hpp"

namespace chaff::store {
namespace {

constexpr std::size_t kMaxListedRows = 20;

struct ChecksummedTable {
  const char* name;
  const char* row_name;  // An SQL expression.
  const char* columns;
};

constexpr auto kChecksummedTables = std::to_array<ChecksummedTable>({
    {"ledger", "id",
     "id, identity, label, envelope_weight, body_weight, time, tokenizer, standing, arrival"},
    {"features", "id", "id, packed"},
    {"outbox", "id",
     "id, identity, label, envelope_weight, body_weight, time, tokenizer, kind, features, "
     "standing, arrival"},
    {"events", "printf('%d/%016x', kind, identity)", "kind, identity, time, folder, source"},
    {"notes", "quote(name)", "name, value"},
});

std::string make_corruption_condition(const ChecksummedTable& table) {
  std::string condition = std::format("checksum IS NOT row_checksum({})", table.columns);
  // A record needs both of its rows.
  if (table.name == std::string_view("ledger"))
    condition += " OR id NOT IN (SELECT id FROM features)";
  return condition;
}

}  // namespace

void add_row_checksums(Database& database) {
  for (const auto& [name, row_name, columns] : kChecksummedTables)
    database.run_script(
        std::format("ALTER TABLE {0} ADD checksum; UPDATE {0} SET checksum = row_checksum({1})",
                    name, columns));
}

std::vector<std::string> find_corrupt_rows(Database& database) {
  std::vector<std::string> rows;
  if (!database.has_row_checksums()) return rows;
  static const auto kQueries =
      kChecksummedTables | std::views::transform([](const ChecksummedTable& table) {
        return std::format("SELECT '{0} row ' || {1} FROM {0} NOT INDEXED WHERE {2}", table.name,
                           table.row_name, make_corruption_condition(table));
      }) |
      std::ranges::to<std::vector>();
  for (const std::string& sql : kQueries) {
    for (Query row = database.query(sql.c_str()); row.step();) rows.emplace_back(row.get_bytes(0));
  }
  return rows;
}

std::vector<std::string> remove_corrupt_rows(Database& database) {
  const std::vector<std::string> rows = find_corrupt_rows(database);
  // A corrupt index could hide a row from DELETE, or return the wrong row.
  database.run_script("REINDEX");
  if (rows.empty()) return rows;
  const auto count_records = [&] {
    return database.query_integer("SELECT count(*) FROM ledger NOT INDEXED");
  };
  const std::int64_t old_record_count = count_records();
  // In reverse, so that a record is removed with its features.
  for (const ChecksummedTable& table : kChecksummedTables | std::views::reverse)
    database.run_script(
        std::format("DELETE FROM {} WHERE {}", table.name, make_corruption_condition(table)));
  database.run_script("DELETE FROM features WHERE id NOT IN (SELECT id FROM ledger)");
  if (const std::int64_t lost_count = old_record_count - count_records();
      lost_count > 1 && lost_count * 2 > old_record_count) {
    throw database.make_corruption_error(
        std::format("{} of {} training records are corrupt; run \"chaff restore\"", lost_count,
                    old_record_count));
  }
  request_rejoin(database);
  return rows;
}

std::vector<std::uint64_t> salvage_message_digests(Database& database) {
  std::vector<std::uint64_t> message_digests;
  try {
    for (Query row = database.query("SELECT identity FROM ledger NOT INDEXED"); row.step();)
      message_digests.push_back(static_cast<std::uint64_t>(row.get_integer(0)));
  } catch (const CorruptionError&) {
    return message_digests;  // The rows after a corrupt page are unreachable.
  }
  return message_digests;
}

std::string summarize_rows(std::span<const std::string> rows) {
  const std::string listed_rows =
      join_strings(rows.first(std::min(rows.size(), kMaxListedRows)), ", ");
  return rows.size() <= kMaxListedRows
             ? listed_rows
             : std::format("{} and {} more", listed_rows, rows.size() - kMaxListedRows);
}

}  // namespace chaff::store
