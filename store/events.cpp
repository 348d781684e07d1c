#include "store/events.hpp"

#include <utility>

namespace chaff::store {

std::vector<Event> read_events(Database& database, EventKind kind) {
  std::vector<Event> events;
  for (Query row = database.query("SELECT * FROM events WHERE kind = ?", std::to_underlying(kind));
       row.step();) {
    row.verify_row("events");
    events.push_back({static_cast<std::uint64_t>(row.get_integer(1)), row.get_integer(2),
                      static_cast<std::uint32_t>(row.get_integer(3)),
                      static_cast<std::uint32_t>(row.get_integer(4))});
  }
  return events;
}

void write_event(Database& database, EventKind kind, const Event& event) {
  database.run("REPLACE INTO events VALUES (?1, ?2, ?3, ?4, ?5, row_checksum(?1, ?2, ?3, ?4, ?5))",
               std::to_underlying(kind), static_cast<std::int64_t>(event.message_digest),
               event.timestamp, event.folder_id, event.source_folder_id);
}

void remove_event(Database& database, EventKind kind, const Event& event) {
  database.run("DELETE FROM events WHERE kind = ? AND identity = ? AND source = ?",
               std::to_underlying(kind), static_cast<std::int64_t>(event.message_digest),
               event.source_folder_id);
}

void write_outcome(Database& database, EventKind kind, std::uint64_t message_digest,
                   std::int64_t timestamp) {
  for (const EventKind outcome_kind :
       {EventKind::true_positive, EventKind::false_negative, EventKind::false_positive})
    remove_event(database, outcome_kind, {message_digest});
  write_event(database, kind, {message_digest, timestamp});
}

void erase_history(Database& database) {
  database.run("DELETE FROM events");
  database.run("DELETE FROM notes WHERE name <> 'cluster'");
}

void expire_events(Database& database, std::int64_t now) {
  database.run("DELETE FROM events WHERE time < ?",
               now - std::chrono::seconds(kEventLifetime).count());
}

}  // namespace chaff::store
