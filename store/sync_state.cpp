#include "store/sync_state.hpp"

#include <algorithm>
#include <array>

#include "store/format_adapter.hpp"
#include "store/serialization.hpp"
#include "store/state.hpp"

namespace chaff::store {
namespace {

constexpr std::size_t kSyncEntryBytes = 40;
constexpr std::string_view kSyncPrefix = "entries ";
constexpr std::array kAllSyncPrefixes{kSyncPrefix, kVersion2SyncPrefix, kVersion1SyncPrefix};

// In the order of their bits, from bit 8.
constexpr std::array kBooleanFields{&SyncEntry::is_tagged_spam,
                                    &SyncEntry::was_first_seen_unmodified,
                                    &SyncEntry::is_tagged,
                                    &SyncEntry::is_keyword_verified,
                                    &SyncEntry::is_answered_or_flagged,
                                    &SyncEntry::is_provisional,
                                    &SyncEntry::was_accepted_by_provider,
                                    &SyncEntry::is_from_older_release,
                                    &SyncEntry::was_moved_by_client_filter};

// Two bits for each enum, one for each boolean, and the tokenizer version in the top byte.
std::uint32_t encode_flags(const SyncEntry& entry) {
  const auto to_bits = [](auto value) { return static_cast<std::uint32_t>(value); };
  std::uint32_t flags = (entry.folder_label ? 1 + to_bits(*entry.folder_label) : 0) |
                        to_bits(entry.keyword) << 2 | to_bits(entry.training_delay) << 4 |
                        to_bits(entry.moved_by) << 6 | to_bits(entry.junk_exit) << 22 |
                        to_bits(entry.tokenizer_version) << 24;
  for (std::size_t i = 0; i < kBooleanFields.size(); ++i)
    flags |= to_bits(entry.*kBooleanFields[i]) << (8 + i);
  return flags;
}

void decode_flags(SyncEntry& entry, std::uint32_t flags) {
  if ((flags & 3) != 0) entry.folder_label = (flags & 3) == 1 ? Label::ham : Label::spam;
  entry.keyword = static_cast<KeywordState>(flags >> 2 & 3);
  entry.training_delay = static_cast<TrainingDelay>(flags >> 4 & 3);
  entry.moved_by = static_cast<MovedBy>(flags >> 6 & 3);
  for (std::size_t i = 0; i < kBooleanFields.size(); ++i)
    entry.*kBooleanFields[i] = (flags >> (8 + i) & 1) != 0;
  entry.junk_exit = static_cast<JunkExit>(flags >> 22 & 3);
  entry.tokenizer_version = static_cast<std::uint8_t>(flags >> 24);
}

}  // namespace

SyncState parse_sync_state(std::string_view bytes, bool has_senders) {
  SyncState state;
  BlobReader reader(bytes);
  for (auto remaining_count = reader.read_integer<std::uint32_t>();
       remaining_count > 0 && !reader.is_at_end(); --remaining_count)
    state.folder_ids.push_back(reader.read_integer<std::uint32_t>());
  state.entries.reserve(bytes.size() / kSyncEntryBytes);
  while (!reader.is_at_end()) {
    SyncEntry& entry = state.entries.emplace_back(
        SyncEntry{reader.read_integer<std::uint64_t>(), reader.read_integer<std::uint64_t>(),
                  has_senders ? reader.read_integer<std::uint64_t>() : 0,
                  reader.read_integer<std::uint32_t>()});
    decode_flags(entry, reader.read_integer<std::uint32_t>());
    entry.arrival_time = reader.read_integer<std::uint32_t>();
    entry.missing_since = reader.read_integer<std::uint32_t>();
  }
  return state;
}

std::vector<std::string> list_synced_mailboxes(Database& database) {
  std::vector<std::string> mailbox_names;
  for (const std::string& key : list_metadata_keys(database)) {
    for (const std::string_view prefix : kAllSyncPrefixes) {
      if (key.starts_with(prefix)) mailbox_names.push_back(key.substr(prefix.size()));
    }
  }
  return mailbox_names;
}

void remove_sync_state(Database& database, const std::string& mailbox_name) {
  for (const std::string_view prefix : kAllSyncPrefixes)
    remove_metadata(database, std::string(prefix) + mailbox_name);
}

SyncState read_sync_state(Database& database, const std::string& mailbox_name) {
  const auto read_bytes = [&](std::string_view prefix) {
    return read_metadata(database, std::string(prefix) + mailbox_name);
  };
  if (const std::string bytes = read_bytes(kSyncPrefix); !bytes.empty())
    return parse_sync_state(bytes, true);
  if (const std::string bytes = read_bytes(kVersion2SyncPrefix); !bytes.empty())
    return parse_version_2_sync_state(bytes);
  return parse_version_1_sync_state(read_bytes(kVersion1SyncPrefix));
}

std::int64_t SyncState::count_pending() const {
  return std::ranges::count_if(entries, [](const SyncEntry& entry) {
    return entry.is_in_grace_period() && entry.missing_since == 0;
  });
}

std::int64_t count_pending_messages(Database& database) {
  std::int64_t pending_count = 0;
  for (const std::string& mailbox_name : list_synced_mailboxes(database))
    pending_count += read_sync_state(database, mailbox_name).count_pending();
  return pending_count;
}

void write_sync_state(Database& database, const std::string& mailbox_name, const SyncState& state) {
  std::string bytes;
  append_integer(bytes, static_cast<std::uint32_t>(state.folder_ids.size()));
  append_integers<std::uint32_t>(bytes, state.folder_ids);
  bytes.reserve(bytes.size() + state.entries.size() * kSyncEntryBytes);
  for (const SyncEntry& entry : state.entries) {
    append_integers<std::uint64_t>(bytes,
                                   std::array{entry.key, entry.message_digest, entry.sender});
    append_integers<std::uint32_t>(bytes,
                                   std::array{entry.folder_id, encode_flags(entry),
                                              static_cast<std::uint32_t>(entry.arrival_time),
                                              static_cast<std::uint32_t>(entry.missing_since)});
  }
  remove_sync_state(database, mailbox_name);
  write_metadata(database, std::string(kSyncPrefix) + mailbox_name, bytes);
}

}  // namespace chaff::store
