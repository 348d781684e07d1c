#include "engine/training/address_book.hpp"
#include "store/training_set.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>

namespace chaff::training {

using std::chrono::minutes;
using store::Contact;
using store::Relation;

namespace {

// An alias goes to the user before a correspondent, and to a correspondent before a stranger.
int get_owner_rank(const Contact& owner) {
  if (owner.relation == Relation::user_address) return 2;
  return owner.is_correspondent() ? 1 : 0;
}

}  // namespace

void AddressBook::record_message(const mail::Correspondence& message, Label label) {
  if (label == Label::spam) {
    if (message.message_id != 0)
      pending_changes_.try_emplace(
          Contact{message.message_id}.get_row_id(),
          PendingContact{{message.message_id, Relation::spam_message, now_}});
    return;
  }
  // With another Reply-To or from a list, the name may be one that the address only relays.
  if (message.sender != 0 && message.foreign_reply_to == 0 && message.list == 0)
    add_name(message.from);
  // List-Post can be forged, so it must not override an existing correspondent's relation.
  if (message.sender != 0 && std::ranges::count(message.recipients, message.list_address) > 0 &&
      !pending_changes_.contains(Contact{message.list_address}.get_row_id()) &&
      find_contact(message.list_address).relation == Relation::none)
    set_relation(message.list_address, Relation::mailing_list, now_);
  if (message.list != 0 && message.sender != 0)
    list_posts_.emplace_back(message.sender, message.message_id);
}

void AddressBook::record_action(const mail::Correspondence& message, UserAction action,
                                std::int64_t date, std::int64_t sort_key) {
  const bool is_sent = action == UserAction::sent || action == UserAction::sent_reprocessed;
  if (is_sent && message.was_redirected) return;
  const minutes time = is_sent && date > 0 ? std::min(minutes(date / 60), now_) : now_;
  if (is_sent && find_contact(message.sender).relation != Relation::user_address)
    set_relation(message.sender, Relation::user_address, now_);
  if (is_sent && message.sender != 0) add_name_and_domain(message.from);
  pending_actions_.push_back({message, action, time, sort_key});
}

void AddressBook::forget_message(const mail::Correspondence& message, Label label) {
  const Relation sender_relation = find_contact(message.sender).relation;
  if (sender_relation == Relation::false_positive_sender)
    set_relation(message.sender, Relation::none, {});
  const Relation message_id_relation = find_contact(message.message_id).relation;
  if (message_id_relation != Relation::none) set_relation(message.message_id, Relation::none, {});
  if (const Contact name = Contact::make_alias(message.from.name, message.sender, {});
      !find_contact(message.sender).is_known() &&
      find_contact(name.key).relation == Relation::alias)
    set_relation(name.key, Relation::none, {});
  // Spam with the user's forged address is not sent mail, so its recipients are unaffected.
  if (sender_relation != Relation::user_address || label == Label::spam) return;
  for (const mail::ContactKey recipient : message.recipients) {
    if (find_contact(recipient).is_correspondent()) set_relation(recipient, Relation::none, {});
  }
}

bool AddressBook::forget_address(std::string_view address) {
  const Contact contact = find_contact(mail::compute_address_key(address));
  // Stored as marked spam, so that reprocessing the same sent mail does not restore the address.
  if (contact.relation != Relation::none && contact.relation != Relation::revoked)
    set_relation(contact.key, contact.is_correspondent() ? Relation::revoked : Relation::none,
                 now_);
  return contact.is_correspondent() || contact.relation == Relation::user_address;
}

void AddressBook::remove_relation(mail::ContactKey key, Relation relation) {
  if (find_contact(key).relation == relation) set_relation(key, Relation::none, {});
}

void AddressBook::forget_contacts_before(std::int64_t cutoff_time) {
  for (const Contact& contact : store::read_all_contacts(database_)) {
    // The other relations only withhold protection, so they are safe to keep.
    const bool grants_protection =
        contact.is_correspondent() || contact.relation == Relation::sent_message;
    if (grants_protection && contact.timestamp < std::chrono::seconds(cutoff_time))
      set_relation(contact.key, Relation::none, {});
  }
  for (const Contact& alias : find_orphaned_aliases(store::read_all_contacts(database_))) {
    if (alias.timestamp < std::chrono::seconds(cutoff_time))
      set_relation(alias.key, Relation::none, {});
  }
}

bool AddressBook::reset_if_corrupt() {
  needs_recount_ = true;
  try {
    store::read_all_contacts(database_);
    return true;
  } catch (const store::CorruptionError&) {
    store::get_contacts_table(database_).replace({});
    return false;
  }
}

bool AddressBook::write(store::State& state) {
  std::ranges::stable_sort(pending_actions_, {}, &PendingAction::sort_key);
  for (const PendingAction& pending : pending_actions_) apply_action(pending);
  // If there are no contacts, no sender can be the user, so the lookups are skipped.
  for (const auto& [sender_key, message_id_key] :
       state.contact_count > 0 || !pending_actions_.empty() ? std::span(list_posts_)
                                                            : std::span(list_posts_).first(0)) {
    if (find_contact(sender_key).relation == Relation::user_address)
      set_relation(message_id_key, Relation::mailing_list, now_);
  }
  apply_pending_aliases();
  // The limit is checked each time that the table has grown by a quarter of it.
  const auto count_steps = [&state] {
    return (state.contact_count + state.auxiliary_contact_count) /
           static_cast<std::int64_t>(kMaxContactsPerRelation / 4);
  };
  const std::int64_t old_step_count = count_steps();
  const bool has_changed = write_changes(state);
  const bool may_exceed_limit = count_steps() > std::max<std::int64_t>(old_step_count, 4);
  if (needs_recount_ || may_exceed_limit) evict_old_contacts(state);
  pending_actions_.clear();
  list_posts_.clear();
  return std::exchange(needs_recount_, false) || has_changed;
}

Contact AddressBook::find_contact(mail::ContactKey key) {
  if (key == 0) return {};
  const Contact contact = read_row(Contact{key}.get_row_id());
  return contact.key == key ? contact : Contact{key};
}

std::vector<Contact> AddressBook::read_rows(std::span<const FeatureId> row_ids) {
  std::vector<Contact> contacts;
  for (const auto [row_id, value] :
       std::views::zip(row_ids, store::get_contacts_table(database_).read(row_ids))) {
    const auto change = pending_changes_.find(row_id);
    contacts.push_back(change != pending_changes_.end() ? change->second.contact
                                                        : Contact::from_entry({row_id, value}));
  }
  return contacts;
}

void AddressBook::add_change(const PendingContact& change) {
  PendingContact& pending =
      pending_changes_.try_emplace(change.contact.get_row_id(), change).first->second;
  // Removing one key does not remove another in the same row.
  if (change.contact.relation != Relation::none || pending.contact.key == change.contact.key)
    pending = change;
}

void AddressBook::add_name(const mail::Identity& identity) {
  if (identity.is_name_distinctive && !identity.is_name_relayed)
    pending_aliases_.push_back(Contact::make_alias(identity.name, identity.address, now_));
}

void AddressBook::add_name_and_domain(const mail::Identity& identity) {
  add_name(identity);
  std::vector<mail::ContactKey> keys = mail::compute_similar_domain_keys(identity.domain);
  keys.push_back(mail::compute_domain_key(identity.domain));
  for (const mail::ContactKey key : keys)
    pending_aliases_.push_back(Contact::make_alias(key, identity.address, now_));
}

void AddressBook::apply_pending_aliases() {
  std::vector<Contact> aliases = std::exchange(pending_aliases_, {});
  std::ranges::sort(aliases, {}, &Contact::key);
  aliases.erase(std::ranges::unique(aliases).begin(), aliases.end());
  const auto read_each = [this](std::span<const Contact> contacts, auto get_row_id) {
    return read_rows(contacts | std::views::transform(get_row_id) | std::ranges::to<std::vector>());
  };
  const std::vector<Contact> owners = read_each(aliases, &Contact::get_owner_row_id);
  const std::vector<Contact> stored = read_each(aliases, &Contact::get_row_id);
  for (const auto [alias, owner, stored_contact] : std::views::zip(aliases, owners, stored)) {
    const auto change = pending_changes_.find(alias.get_row_id());
    const Contact old = change != pending_changes_.end() ? change->second.contact : stored_contact;
    if (old.relation == Relation::none ||
        (old.relation == Relation::alias && old.key != alias.key &&
         get_owner_rank(owner) > get_owner_rank(read_row(old.get_owner_row_id()))))
      add_change({alias});
  }
}

std::vector<Contact> AddressBook::find_orphaned_aliases(std::vector<Contact> contacts) {
  std::erase_if(contacts,
                [](const Contact& contact) { return contact.relation != Relation::alias; });
  const std::vector<Contact> owners =
      read_rows(contacts | std::views::transform(&Contact::get_owner_row_id) |
                std::ranges::to<std::vector>());
  std::vector<Contact> orphans;
  for (const auto [alias, owner] : std::views::zip(contacts, owners)) {
    if (!owner.is_known()) orphans.push_back(alias);
  }
  return orphans;
}

void AddressBook::set_relation(mail::ContactKey key, Relation relation, minutes time) {
  if (key != 0) add_change({{key, relation, relation == Relation::none ? minutes() : time}});
}

void AddressBook::apply_action(const PendingAction& pending) {
  if (pending.action == UserAction::sent || pending.action == UserAction::sent_reprocessed)
    return apply_sent_action(pending);
  const mail::Correspondence& message = pending.message;
  const Relation sender_relation = find_contact(message.sender).relation;
  if (pending.action != UserAction::marked_spam &&
      find_contact(message.message_id).relation == Relation::spam_message)
    set_relation(message.message_id, Relation::none, {});
  if (sender_relation == Relation::user_address || sender_relation == Relation::mailing_list)
    return;
  if (pending.action == UserAction::marked_spam)
    return set_relation(message.sender, Relation::revoked, now_);
  if (pending.action == UserAction::marked_shared_ham)
    return remove_relation(message.sender, Relation::false_positive_sender);
  const bool may_be_user_address =
      message.was_delivered_to_sender || std::ranges::count(message.recipients, message.sender) > 0;
  if (message.sender == 0 || may_be_user_address || message.is_auto_generated) return;
  if (sender_relation != Relation::recipient)
    set_relation(message.sender, Relation::false_positive_sender, now_);
  add_name_and_domain(message.from);
}

void AddressBook::apply_sent_action(const PendingAction& pending) {
  const mail::Correspondence& message = pending.message;
  const bool is_reply_to_spam =
      !message.referenced_message_ids.empty() &&
      find_contact(message.referenced_message_ids.front()).relation == Relation::spam_message;
  const auto remove_reply_protection = [&] {
    if (find_contact(message.message_id).relation == Relation::sent_message)
      set_relation(message.message_id, Relation::none, {});
  };
  if (message.is_auto_generated || is_reply_to_spam) return remove_reply_protection();
  bool is_public = message.is_probable_list_post ||
                   find_contact(message.message_id).relation == Relation::mailing_list;
  for (const mail::ContactKey key : message.recipients) {
    const Contact recipient = find_contact(key);
    is_public = is_public || recipient.relation == Relation::mailing_list;
    const bool keeps_relation =
        recipient.relation == Relation::user_address ||
        recipient.relation == Relation::mailing_list ||
        (recipient.relation == Relation::revoked &&
         (pending.action == UserAction::sent_reprocessed || pending.date < recipient.timestamp));
    if (!keeps_relation)
      set_relation(key, Relation::recipient, std::max(pending.date, recipient.timestamp));
  }
  for (const mail::Identity& recipient : message.recipient_identities) {
    if (find_contact(recipient.address).is_correspondent()) add_name_and_domain(recipient);
  }
  if (is_public) return remove_reply_protection();
  if (now_ - pending.date < store::kReplyWindow)
    set_relation(message.message_id, Relation::sent_message, pending.date);
}

bool AddressBook::write_changes(store::State& state) {
  std::vector<PendingContact> changes;
  changes.reserve(pending_changes_.size());
  for (const auto& [row_id, change] : pending_changes_) changes.push_back(change);
  pending_changes_.clear();
  const auto get_row_id = [](const PendingContact& change) { return change.contact.get_row_id(); };
  std::ranges::sort(changes, {}, get_row_id);
  std::vector<FeatureId> ids(changes.size());
  std::ranges::transform(changes, ids.begin(), get_row_id);
  const std::vector<Counts> stored_values = store::get_contacts_table(database_).read(ids);
  const std::int64_t time = store::get_time_microseconds();
  const auto adjust_contact_count = [&](const Contact& contact, int sign) {
    if (contact.relation != Relation::none)
      (contact.is_auxiliary() ? state.auxiliary_contact_count : state.contact_count) += sign;
  };
  std::vector<FeatureCounts> entries;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const auto& [contact, is_local] = changes[i];
    const Contact old_contact = Contact::from_entry({ids[i], stored_values[i]});
    // Two keys can collide in their low 32 bits, and spam can forge any Message-ID.
    const bool keeps_old_contact =
        (old_contact.key != contact.key && !contact.can_affect_verdicts() &&
         old_contact.relation != Relation::none) ||
        (contact.relation == Relation::spam_message && old_contact.relation != Relation::none);
    if (keeps_old_contact || contact.to_entry().counts == stored_values[i]) continue;
    adjust_contact_count(old_contact, -1);
    adjust_contact_count(contact, 1);
    entries.push_back(contact.to_entry());
    if (is_local && (contact.can_affect_verdicts() || old_contact.can_affect_verdicts()))
      journal_.record_change(store::ContactChange{contact, time});
  }
  store::get_contacts_table(database_).update(entries);
  return !entries.empty();
}

void AddressBook::evict_old_contacts(store::State& state) {
  std::map<Relation, std::vector<Contact>> contacts_by_relation;
  state.contact_count = state.auxiliary_contact_count = 0;
  for (const Contact& contact : store::read_all_contacts(database_)) {
    contacts_by_relation[contact.relation].push_back(contact);
    ++(contact.is_auxiliary() ? state.auxiliary_contact_count : state.contact_count);
  }
  // The aliases of known addresses are limited by the number of those addresses.
  contacts_by_relation[Relation::alias] =
      find_orphaned_aliases(std::move(contacts_by_relation[Relation::alias]));
  for (auto& [relation, contacts] : contacts_by_relation) {
    std::ranges::stable_sort(contacts, std::greater{}, &Contact::timestamp);
    for (std::size_t i = 0; i < contacts.size(); ++i) {
      const bool has_expired =
          relation == Relation::sent_message && now_ - contacts[i].timestamp >= store::kReplyWindow;
      if (i >= kMaxContactsPerRelation || has_expired)
        set_relation(contacts[i].key, Relation::none, {});
    }
  }
  write_changes(state);
}

}  // namespace chaff::training
