#include "sync/feedback/event_recording.hpp"

namespace chaff::feedback {
namespace {

using UserAction = training::AddressBook::UserAction;
using store::EventKind;

// A flag or a reply also verifies the label, but only a move out of Junk makes the sender a
// correspondent.
bool was_treated_as_spam(const FeedbackSignals& signals) {
  return signals.movement == Movement::moved || signals.movement == Movement::copied ||
         signals.recorded_verdict == classify::Verdict::spam ||

         (signals.previous_entry != nullptr && signals.previous_entry->folder_label == Label::spam);
}

}  // namespace

void record_sent_message(training::Trainer& trainer, const FeedbackSignals& signals,
                         const mail::Correspondence& message, std::int64_t date,
                         std::int64_t change_time) {
  if (signals.was_forgotten) return;
  const bool is_new = signals.previous_entry == nullptr && !signals.record;
  trainer.get_address_book().record_action(
      message, is_new ? UserAction::sent : UserAction::sent_reprocessed, date, change_time);
}

void record_received_message(training::Trainer& trainer, const FeedbackSignals& signals,
                             const FeedbackDecision& decision, training::LabeledMessage message) {
  const auto& assignment = decision.assignment;
  const store::SyncEntry& entry = signals.entry;
  const auto record_outcome = [&](EventKind outcome, std::int64_t time) {
    store::write_outcome(trainer.get_transaction().get_database(), outcome, entry.message_digest,
                         time);
  };
  if (assignment || decision.training_delay != store::TrainingDelay::none)
    trainer.get_address_book().record_message(message.correspondence, message.label);
  const bool is_new_in_folder =
      signals.movement != Movement::unmoved || signals.was_moved_here_by_filter;
  if (!assignment || assignment->confidence == LabelConfidence::unverified) {
    const bool is_in_junk = entry.folder_label == Label::spam;
    if (is_new_in_folder && is_in_junk && decision.moved_by == store::MovedBy::filter)
      record_outcome(EventKind::true_positive, entry.arrival_time);
    return;
  }
  const std::int64_t time = message.timestamp / store::kMicrosecondsPerSecond;
  if (assignment->label == Label::spam) {
    training::revoke_sender(trainer, message);
    // A client may add a Junk keyword to a message that the filter already classified as spam.
    const bool is_true_positive =
        signals.movement != Movement::moved &&
        (signals.recorded_verdict == classify::Verdict::spam || signals.was_moved_here_by_filter ||
         (signals.previous_entry != nullptr &&
          signals.previous_entry->moved_by == store::MovedBy::filter));
    record_outcome(is_true_positive ? EventKind::true_positive : EventKind::false_negative,
                   is_true_positive ? entry.arrival_time : time);
  } else {
    message.was_treated_as_spam = was_treated_as_spam(signals);
    training::record_if_false_positive(trainer, message);
  }
}

void record_move(training::Trainer& trainer, EventKind kind, classify::Verdict verdict,
                 const store::Event& move_event) {
  store::Database& database = trainer.get_transaction().get_database();
  // This move supersedes any earlier one into the same folder.
  for (const EventKind earlier_kind : {EventKind::move_started, EventKind::move_completed})
    store::remove_event(database, earlier_kind, move_event);
  store::write_event(database, kind, move_event);
  if (kind == EventKind::move_completed && verdict == classify::Verdict::spam)
    store::write_outcome(database, EventKind::true_positive, move_event.message_digest,
                         move_event.timestamp);
}

}  // namespace chaff::feedback
