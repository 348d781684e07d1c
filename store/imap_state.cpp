#include "store/imap_state.hpp"

#include <array>

#include "base/common/hash.hpp"
#include "store/serialization.hpp"
#include "store/state.hpp"

namespace chaff::store {
namespace {

constexpr std::string_view kImapKeyPrefix = "imap ";

void serialize_folder(std::string& bytes, const ImapFolder& folder) {
  append_integers<std::uint32_t>(
      bytes, std::array{folder.uid_validity, folder.next_uid, folder.message_count,
                        folder.min_training_uid, folder.first_watched_uid,
                        folder.first_unclassified_uid, folder.unseen_departure_count});
  append_integers<std::uint64_t>(
      bytes,
      std::array<std::uint64_t, 3>{folder.modseq, folder.messages.size(), folder.moves.size()});
  for (const auto [uid, flags] : folder.messages) {
    append_integer(bytes, uid);
    append_integer(bytes, flags);
  }
  for (const auto& [uid, stage] : folder.moves) {
    append_integer(bytes, uid);
    append_integer(bytes, static_cast<std::uint8_t>(stage));
  }
}

void deserialize_folder(BlobReader& reader, ImapFolder& folder) {
  for (std::uint32_t* field :
       {&folder.uid_validity, &folder.next_uid, &folder.message_count, &folder.min_training_uid,
        &folder.first_watched_uid, &folder.first_unclassified_uid, &folder.unseen_departure_count})
    *field = reader.read_integer<std::uint32_t>();
  folder.modseq = reader.read_integer<std::uint64_t>();
  folder.messages.resize(reader.read_integer<std::uint64_t>());
  auto move_count = reader.read_integer<std::uint64_t>();
  for (ImapMessage& message : folder.messages)
    message = {reader.read_integer<std::uint32_t>(), reader.read_integer<std::uint8_t>()};
  for (; move_count > 0; --move_count) {
    const auto uid = reader.read_integer<std::uint32_t>();
    folder.moves[uid] = static_cast<MoveStage>(reader.read_integer<std::uint8_t>());
  }
}

}  // namespace

ImapState read_imap_state(Database& database, const std::string& account) {
  const std::string bytes = read_metadata(database, std::string(kImapKeyPrefix) + account);
  BlobReader reader(bytes);
  ImapState state;
  if (bytes.size() < sizeof(std::uint64_t) ||
      reader.read_integer<std::uint64_t>() !=
          compute_stable_hash(std::string_view(bytes).substr(sizeof(std::uint64_t))))
    return state;
  state.is_first_run_complete = reader.read_integer<std::int64_t>() != 0;
  for (std::int64_t* field :
       {&state.last_pass_time, &state.move_counts.spam, &state.move_counts.ham})
    *field = reader.read_integer<std::int64_t>();
  while (!reader.is_at_end())
    deserialize_folder(reader, state.folders[reader.read_integer<std::uint32_t>()]);
  return state;
}

void write_imap_state(Database& database, const std::string& account, const ImapState& state) {
  std::string bytes;
  append_integers<std::int64_t>(
      bytes, std::array<std::int64_t, 4>{state.is_first_run_complete ? 1 : 0, state.last_pass_time,
                                         state.move_counts.spam, state.move_counts.ham});
  for (const auto& [folder_id, folder] : state.folders) {
    append_integer(bytes, folder_id);
    serialize_folder(bytes, folder);
  }
  std::string checksum;
  append_integer(checksum, compute_stable_hash(bytes));
  write_metadata(database, std::string(kImapKeyPrefix) + account, checksum + bytes);
}

std::vector<ImapActivity> read_imap_activity(Database& database) {
  std::vector<ImapActivity> accounts;
  for (const std::string& key : list_metadata_keys(database)) {
    if (!key.starts_with(kImapKeyPrefix)) continue;
    const std::string account = key.substr(kImapKeyPrefix.size());
    const ImapState state = read_imap_state(database, account);
    accounts.push_back({account, state.last_pass_time, state.move_counts});
  }
  return accounts;
}

}  // namespace chaff::store
