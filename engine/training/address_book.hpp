#pragma once

// Buffers changes to a store's contacts during a write transaction.
//
// An address becomes a correspondent when the user writes to it or marks its mail as ham, and stops
// being one when the user marks its mail as spam. The user's own addresses and list addresses are
// never correspondents. Messages may be recorded in any order: list and spam information is applied
// first, and then the user's actions, in order of time.
//
// The book also keeps aliases, for detecting impersonation: the display name of every sender of
// ham, and the names and domains of correspondents and of the user.

#include <boost/unordered/unordered_flat_map.hpp>
#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "mail/message/correspondence.hpp"
#include "store/contacts.hpp"
#include "store/journal.hpp"
#include "store/state.hpp"

namespace chaff::training {

/// The oldest contacts beyond this limit are evicted, before it is exceeded by 25%.
inline constexpr std::size_t kMaxContactsPerRelation = 20'000;

class AddressBook {
 public:
  enum class UserAction : std::uint8_t {
    sent,
    /// A sent message that was already processed. It does not restore an address whose mail was
    /// marked as spam.
    sent_reprocessed,
    marked_ham,
    /// Like `marked_ham`, but many people share the sender's address, so it is no correspondent.
    marked_shared_ham,
    marked_spam,
  };

  AddressBook(store::Database& database, store::Journal& journal)
      : database_(database), journal_(journal) {}

  /// Records the list and Message-ID information of a message with the known or likely `label`.
  void record_message(const mail::Correspondence& message, Label label);
  /// `date` is the message's date in seconds since 1970, or 0 if unknown. Actions within one
  /// transaction are applied in order of `sort_key`.
  void record_action(const mail::Correspondence& message, UserAction action, std::int64_t date,
                     std::int64_t sort_key = 0);

  /// Reverts the contact changes caused by a message that was learned as `label`.
  void forget_message(const mail::Correspondence& message, Label label);
  /// Returns whether `address` was a correspondent or one of the user's own addresses.
  bool forget_address(std::string_view address);
  /// Removes the contact with `key` if its relation is `relation`.
  void remove_relation(mail::ContactKey key, store::Relation relation);
  void forget_contacts_before(std::int64_t cutoff_time);
  /// Applies a contact replicated from another store, without journaling it.
  void apply_remote_contact(const store::Contact& contact) { add_change({contact, false}); }

  /// Clears the contacts table if it is corrupt, and schedules a recount at the next `write`.
  /// Returns true if the table was valid.
  bool reset_if_corrupt();

  /// Writes the pending changes and updates the counts in `state`. Returns whether anything
  /// changed.
  bool write(store::State& state);
  [[nodiscard]] bool has_pending_actions() const { return !pending_actions_.empty(); }
  [[nodiscard]] bool has_pending_aliases() const { return !pending_aliases_.empty(); }

  /// Includes pending changes, but not the effect of pending actions.
  store::Contact find_contact(mail::ContactKey key);
  std::vector<store::Contact> read_rows(std::span<const FeatureId> row_ids);

 private:
  struct PendingContact {
    store::Contact contact;
    bool is_local = true;  // Local changes are journaled for the cluster.
  };
  struct PendingAction {
    mail::Correspondence message;
    UserAction action;
    std::chrono::minutes date;
    std::int64_t sort_key;
  };

  void set_relation(mail::ContactKey key, store::Relation relation, std::chrono::minutes time);
  void add_change(const PendingContact& change);
  store::Contact read_row(FeatureId row_id) { return read_rows({&row_id, 1}).front(); }
  void add_name(const mail::Identity& identity);
  void add_name_and_domain(const mail::Identity& identity);

  void apply_pending_aliases();
  /// Returns the aliases among `contacts` whose owner is neither a correspondent nor the user.
  std::vector<store::Contact> find_orphaned_aliases(std::vector<store::Contact> contacts);
  void apply_action(const PendingAction& pending);
  void apply_sent_action(const PendingAction& pending);
  bool write_changes(store::State& state);
  void evict_old_contacts(store::State& state);

  store::Database& database_;
  store::Journal& journal_;
  std::chrono::minutes now_ =
      std::chrono::floor<std::chrono::minutes>(std::chrono::system_clock::now().time_since_epoch());
  boost::unordered_flat_map<FeatureId, PendingContact> pending_changes_;  // By row id.
  /// Applied last, since a row goes to the alias whose owner ranks highest.
  std::vector<store::Contact> pending_aliases_;
  std::vector<PendingAction> pending_actions_;
  /// Sender and Message-ID keys of list posts. If the sender is the user, the id is marked as
  /// public.
  std::vector<std::pair<mail::ContactKey, mail::ContactKey>> list_posts_;
  bool needs_recount_ = false;
};

}  // namespace chaff::training
