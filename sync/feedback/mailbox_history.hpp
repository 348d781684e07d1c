#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/events.hpp"
#include "sync/feedback/observations.hpp"

namespace chaff::feedback {

/// A move by the filter that no sync entry records yet.
struct FilterMove : store::Event {
  bool is_complete = false;
};

/// What the store knows about one mailbox before a sync pass. Several accounts may share the store
/// and receive the same message, so everything here is limited to this mailbox's folders.
class MailboxHistory {
 public:
  explicit MailboxHistory(std::span<const ListedFolder> folders);

  void load_state(store::Database& database, const std::string& mailbox_name);
  /// Call this after `load_state`, and again once the store is locked.
  void load_events(store::Database& database);

  [[nodiscard]] const store::SyncState& get_state() const { return state_; }
  /// Returns the index of the entry with `key`, unless its message was missing in the last pass.
  [[nodiscard]] std::optional<std::size_t> find_index(std::uint64_t key) const;
  [[nodiscard]] const store::SyncEntry* find_entry(std::uint64_t key) const;
  [[nodiscard]] std::size_t get_key_count() const { return index_by_key_.size(); }

  /// Records that the entry at `index` is still listed under its key.
  void mark_present(std::size_t index) { is_present_[index] = true; }
  [[nodiscard]] bool is_present(std::size_t index) const { return is_present_[index]; }

  /// Returns a value that is equal for two copies of a message only within one account.
  [[nodiscard]] std::uint64_t get_scoped_digest(std::uint64_t message_digest,
                                                std::uint32_t folder_id) const;
  /// Returns the filter's move of the message within the account of `folder_id`, or null.
  [[nodiscard]] const FilterMove* find_filter_move(std::uint64_t message_digest,
                                                   std::uint32_t folder_id) const;
  [[nodiscard]] bool was_forgotten(std::uint64_t message_digest) const {
    return forgotten_digests_.contains(message_digest);
  }

  [[nodiscard]] bool is_new_folder(std::uint32_t folder_id) const {
    return !previous_folder_ids_.contains(folder_id);
  }
  [[nodiscard]] bool was_folder_removed(std::uint32_t folder_id) const {
    return !is_new_folder(folder_id) && !account_ids_.contains(folder_id);
  }
  [[nodiscard]] bool is_only_account() const { return is_only_account_; }

 private:
  boost::unordered_flat_map<std::uint32_t, std::uint32_t> account_ids_;  // By current folder id.
  boost::unordered_flat_set<std::uint32_t> previous_folder_ids_;
  bool has_several_accounts_ = false;  // In this mailbox.
  bool is_only_account_ = true;        // In the store.
  store::SyncState state_;
  boost::unordered_flat_map<std::uint64_t, std::size_t> index_by_key_;
  std::vector<bool> is_present_;
  boost::unordered_flat_map<std::uint64_t, FilterMove> filter_moves_;  // By scoped digest.
  boost::unordered_flat_set<std::uint64_t> forgotten_digests_;
};

}  // namespace chaff::feedback
