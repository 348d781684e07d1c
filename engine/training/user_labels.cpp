#include "engine/training/user_labels.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "engine/inference/sender_standing.hpp"
#include "store/sync_state.hpp"

namespace chaff::training {

namespace {

inference::Authentication check_authentication(Trainer& trainer, const LabeledMessage& message) {
  return inference::check_authentication(
      message.correspondence, trainer.get_options().classifier_options.sender_options->authserv_ids,
      trainer.get_sender_history());
}

// Applies `action` to the sender, unless the store shows that authentication failed.
void record_sender_action(Trainer& trainer, const LabeledMessage& message,
                          AddressBook::UserAction action) {
  mail::Correspondence correspondence = message.correspondence;
  const bool has_failed =
      check_authentication(trainer, message).state == mail::AuthenticationState::failed;
  correspondence.sender =
      has_failed || correspondence.is_ambiguous ? 0 : correspondence.from.address;
  trainer.get_address_book().record_action(correspondence, action, 0, message.timestamp);
}

}  // namespace

void record_if_false_positive(Trainer& trainer, const LabeledMessage& message) {
  const auto is_scored_as_spam = [&] {
    const double score = trainer.get_transaction().compute_text_score(message.features);
    return classify::score_to_probability(score) >=
           trainer.get_options().classifier_options.cutoffs.spam;
  };
  const auto record = trainer.find_record(message.key);
  const bool is_false_positive =
      (record && record->label == Label::spam) ||
      (message.was_treated_as_spam ? *message.was_treated_as_spam : is_scored_as_spam());
  if (!is_false_positive) return;
  const bool is_shared = trainer.get_sender_history().is_shared_sender(message.correspondence);
  using enum AddressBook::UserAction;
  record_sender_action(trainer, message, is_shared ? marked_shared_ham : marked_ham);
  store::write_outcome(trainer.get_transaction().get_database(), store::EventKind::false_positive,
                       message.key.message_digest,
                       message.timestamp / store::kMicrosecondsPerSecond);
}

void revoke_sender(Trainer& trainer, const LabeledMessage& message) {
  const auto [state, has_unverified_pass] = check_authentication(trainer, message);
  const bool may_be_forged =
      state == mail::AuthenticationState::unknown && !has_unverified_pass &&
      trainer.get_sender_history().usually_passes(message.correspondence.from.address);
  if (!may_be_forged) record_sender_action(trainer, message, AddressBook::UserAction::marked_spam);
}

std::optional<Features> revert_verified_label(Trainer& trainer, std::uint64_t message_digest,
                                              Label label, mail::ContactKey sender) {
  const auto record = trainer.find_record({message_digest});
  if (!record || record->label != label || record->get_confidence() != LabelConfidence::verified)
    return std::nullopt;
  store::Database& database = trainer.get_transaction().get_database();
  Features features;
  store::read_features(database, *record, features);
  trainer.get_transaction().forget_record(*record);
  const bool is_ham = label == Label::ham;
  store::remove_event(database,
                      is_ham ? store::EventKind::false_positive : store::EventKind::false_negative,
                      {message_digest});
  trainer.get_address_book().remove_relation(
      sender, is_ham ? store::Relation::false_positive_sender : store::Relation::revoked);
  return features;
}

std::int64_t forget_verified_labels(const StoreOptions& store_options,
                                    pipeline::Observer& observer) {
  Trainer trainer(store_options, store::IfMissing::fail, observer);
  store::Database& database = trainer.get_transaction().get_database();
  std::vector<std::uint64_t> message_digests;
  for (const store::TrainingRecord& record : store::read_all_records(database)) {
    const auto features = revert_verified_label(trainer, record.message_digest, record.label, 0);
    if (features) message_digests.push_back(record.message_digest);
    if (features && record.label == Label::spam)
      trainer.learn_message(
          {.message_digest = record.message_digest, .arrival_time = record.arrival_time},
          Label::spam, LabelConfidence::unverified, *features);
  }
  std::ranges::sort(message_digests);
  for (const store::Contact& contact : store::read_all_contacts(database)) {
    if (contact.relation == store::Relation::false_positive_sender ||
        contact.relation == store::Relation::revoked)
      trainer.get_address_book().remove_relation(contact.key, contact.relation);
  }
  for (const std::string& mailbox_name : store::list_synced_mailboxes(database)) {
    store::SyncState state = store::read_sync_state(database, mailbox_name);
    for (store::SyncEntry& entry : state.entries) {
      entry.tokenizer_version = 0;
      if (!std::ranges::binary_search(message_digests, entry.message_digest)) continue;
      entry.moved_by = store::MovedBy::unknown;
      entry.training_delay = store::TrainingDelay::until_read_or_grace_ends;
    }
    store::write_sync_state(database, mailbox_name, state);
  }
  trainer.commit();
  return std::ssize(message_digests);
}

LearnOutcome learn_labeled_message(Trainer& trainer, const LabeledMessage& message,
                                   LabelConfidence confidence) {
  using enum AddressBook::UserAction;
  const bool is_user_feedback = confidence == LabelConfidence::verified && !message.is_sent;
  if (is_user_feedback && message.label == Label::ham) record_if_false_positive(trainer, message);
  const LearnOutcome outcome =
      trainer.learn_message(message.key, message.label, confidence, message.features);
  AddressBook& address_book = trainer.get_address_book();
  if (outcome != LearnOutcome::overruled)
    address_book.record_message(message.correspondence, message.label);
  if (message.is_sent) {
    address_book.record_action(message.correspondence,
                               outcome == LearnOutcome::added ? sent : sent_reprocessed,
                               message.key.arrival_time, message.timestamp);
  } else if (is_user_feedback && message.label == Label::spam) {
    revoke_sender(trainer, message);
    store::remove_event(trainer.get_transaction().get_database(), store::EventKind::false_positive,
                        {message.key.message_digest});
  }
  return outcome;
}

}  // namespace chaff::training
