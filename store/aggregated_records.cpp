#include "store/aggregated_records.hpp"

#include "store/serialization.hpp"
#include "store/state.hpp"

namespace chaff::store {

std::vector<std::uint64_t> read_aggregated_digests(Database& database) {
  std::vector<std::uint64_t> message_digests;
  load_integers(read_metadata(database, "gathered"), message_digests);
  return message_digests;
}

void write_aggregated_digests(Database& database, std::vector<std::uint64_t> message_digests) {
  std::ranges::sort(message_digests);
  std::string bytes;
  append_integers<std::uint64_t>(bytes, message_digests);
  if (bytes != read_metadata(database, "gathered")) write_metadata(database, "gathered", bytes);
}

}  // namespace chaff::store
