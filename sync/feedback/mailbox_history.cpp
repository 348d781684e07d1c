#include "sync/feedback/mailbox_history.hpp"

namespace chaff::feedback {

MailboxHistory::MailboxHistory(std::span<const ListedFolder> folders) {
  for (const auto [folder_id, account_id] : folders) {
    account_ids_[folder_id] = account_id;
    has_several_accounts_ = has_several_accounts_ || account_id != 0;
  }
  is_only_account_ = !has_several_accounts_;
}

void MailboxHistory::load_state(store::Database& database, const std::string& mailbox_name) {
  state_ = store::read_sync_state(database, mailbox_name);
  previous_folder_ids_.insert(state_.folder_ids.begin(), state_.folder_ids.end());
  for (const std::string& name : store::list_synced_mailboxes(database))
    is_only_account_ = is_only_account_ && name == mailbox_name;
  index_by_key_.reserve(state_.entries.size());
  for (std::size_t i = 0; i < state_.entries.size(); ++i) {
    if (state_.entries[i].missing_since == 0) index_by_key_.emplace(state_.entries[i].key, i);
  }
  is_present_.resize(state_.entries.size());
}

void MailboxHistory::load_events(store::Database& database) {
  using enum store::EventKind;
  const auto is_own_folder = [this](std::uint32_t folder_id) {
    return account_ids_.contains(folder_id) || !is_new_folder(folder_id);
  };
  filter_moves_.clear();
  for (const store::EventKind kind : {move_started, move_completed}) {
    for (const store::Event& event : store::read_events(database, kind)) {
      const std::uint32_t folder_id =
          is_own_folder(event.folder_id) ? event.folder_id : event.source_folder_id;
      // Without a recorded source, only a store with one account can tell whose move it was.
      if (is_own_folder(folder_id) || (folder_id == 0 && is_only_account_))
        filter_moves_[get_scoped_digest(event.message_digest, folder_id)] = {
            event, kind == move_completed};
    }
  }
  for (const store::Event& event : store::read_events(database, forgotten))
    forgotten_digests_.insert(event.message_digest);
}

std::optional<std::size_t> MailboxHistory::find_index(std::uint64_t key) const {
  const auto found = index_by_key_.find(key);
  return found == index_by_key_.end() ? std::nullopt : std::optional(found->second);
}

const store::SyncEntry* MailboxHistory::find_entry(std::uint64_t key) const {
  const auto index = find_index(key);
  return index ? &state_.entries[*index] : nullptr;
}

std::uint64_t MailboxHistory::get_scoped_digest(std::uint64_t message_digest,
                                                std::uint32_t folder_id) const {
  if (!has_several_accounts_) return message_digest;
  const auto found = account_ids_.find(folder_id);
  return found == account_ids_.end() ? message_digest : message_digest ^ found->second;
}

const FilterMove* MailboxHistory::find_filter_move(std::uint64_t message_digest,
                                                   std::uint32_t folder_id) const {
  const auto found = filter_moves_.find(get_scoped_digest(message_digest, folder_id));
  return found == filter_moves_.end() ? nullptr : &found->second;
}

}  // namespace chaff::feedback
