#include "store/contacts.hpp"

#include <span>

namespace chaff::store {

// The timestamp has bits 3 to 30. The relation has bits 0 to 2, and its fourth bit is bit 31.
constexpr unsigned kRelationBits = 4;
constexpr int kTimestampShift = 3;

std::uint32_t Contact::serialize() const {
  const auto relation_bits = static_cast<std::uint32_t>(relation);
  return static_cast<std::uint32_t>(timestamp.count()) << kTimestampShift | (relation_bits & 7U) |
         (relation_bits & 8U) << 28;
}

Contact Contact::deserialize(std::uint64_t key, std::uint32_t serialized) {
  return {key, static_cast<Relation>((serialized & 7U) | (serialized >> 28 & 8U)),
          std::chrono::minutes(serialized << 1 >> kRelationBits)};
}

FeatureCounts Contact::to_entry() const {
  if (relation == Relation::none) return {static_cast<FeatureId>(key)};
  return {static_cast<FeatureId>(key), {static_cast<std::uint32_t>(key >> 32), serialize()}};
}

Contact Contact::from_entry(const FeatureCounts& entry) {
  return deserialize(std::uint64_t{entry.counts.spam} << 32 | entry.id, entry.counts.ham);
}

Contact Contact::make_alias(std::uint64_t alias_key, std::uint64_t owner_key,
                            std::chrono::minutes timestamp) {
  return {owner_key << 32 | static_cast<FeatureId>(alias_key), Relation::alias, timestamp};
}

RangeTable get_contacts_table(Database& database) {
  return {database,
          {3, "contacts", "SELECT * FROM contacts WHERE last_id >= ?",
           "REPLACE INTO contacts VALUES (?, ?)", "DELETE FROM contacts"}};
}

std::vector<Contact> read_all_contacts(Database& database) {
  std::vector<Contact> contacts;

  get_contacts_table(database).read_all([&](std::span<const FeatureCounts> entries) {
    for (const FeatureCounts& entry : entries) contacts.push_back(Contact::from_entry(entry));
  });
  return contacts;
}

}  // namespace chaff::store
