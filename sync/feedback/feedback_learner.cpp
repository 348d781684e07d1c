#include "sync/feedback/feedback_learner.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "sync/feedback/event_recording.hpp"
#include "tokenizer/tokenizer.hpp"

namespace chaff::feedback {
namespace {

using classify::Verdict;
using store::JunkExit;
using store::KeywordState;
using store::MovedBy;
using store::SyncEntry;
using store::TrainingDelay;

SyncEntry make_sync_entry(const OpenedMessage& message, const MailboxHistory& history,
                          std::int64_t now) {
  const RecordedVerdict& tag = message.recorded_verdict;
  return {.key = message.listing.key,
          .message_digest = message.key.message_digest,
          .sender = message.correspondence.sender,
          .folder_id = message.listing.folder_id,
          .folder_label = message.listing.role,
          .keyword = message.listing.get_keyword(history.find_entry(message.listing.key)),
          .is_tagged = tag.is_trusted && tag.verdict,
          .is_tagged_spam = tag.is_trusted && tag.verdict == Verdict::spam,
          .is_answered_or_flagged = message.listing.has_ham_flag(),
          .was_moved_by_client_filter = message.listing.keywords.was_moved_by_client_filter,
          .was_first_seen_unmodified = message.details.is_unmodified,
          .tokenizer_version = tokenizer::kVersion,
          .arrival_time = std::clamp<std::int64_t>(message.details.arrival_time, 1, now)};
}

void treat_as_first_seen(FeedbackSignals& signals) {
  signals.movement = Movement::first_seen;
  signals.previous_entry = nullptr;
  signals.has_same_key = false;
}

// Whether the decision would differ if the filter agreed with the message's folder.
bool needs_classification(FeedbackSignals signals) {
  const FeedbackDecision decision = decide_feedback(signals);
  signals.is_clearly_ham = signals.is_clearly_spam = true;
  const FeedbackDecision agreeing_decision = decide_feedback(signals);
  return decision.assignment.has_value() != agreeing_decision.assignment.has_value() ||
         decision.training_delay != agreeing_decision.training_delay;
}

}  // namespace

FeedbackLearner::FeedbackLearner(training::Trainer& trainer, const MailboxHistory& history,
                                 PassObservations& observations, const SyncPassOptions& options,
                                 pipeline::Observer& observer)
    : trainer_(trainer),
      history_(history),
      observations_(observations),
      options_(options),
      observer_(observer) {}

// The steps go from the strongest evidence to the weakest, so that each can use what the earlier
// ones have learned.
SyncPassReport FeedbackLearner::learn_messages(std::vector<SyncEntry>& entries) && {
  collect_signals();
  for (const SyncEntry& bulk_move : mark_bulk_moves(history_, observations_.messages, signals_))
    revert_earlier_moves(bulk_move, entries);

  std::vector<std::size_t> junk_indices;
  std::vector<std::size_t> unclassified_indices;
  for (std::size_t i = 0; i < signals_.size(); ++i) {
    if (signals_[i].entry.folder_label == Label::spam &&
        decide_feedback(signals_[i]).evidence != Evidence::verified) {
      junk_indices.push_back(i);
    } else if (needs_classification(signals_[i])) {
      unclassified_indices.push_back(i);
    } else {
      apply_feedback(i);
    }
  }
  // An untrained store classifies once it has learned Junk, unless that is all it could learn from.
  const bool was_trained = is_trained();
  if (was_trained) {
    classify_messages(unclassified_indices);
    for (const std::size_t index : std::exchange(unclassified_indices, {})) apply_feedback(index);
  }

  trainer_.get_transaction().flush_contacts();
  SenderEvidence evidence(trainer_);
  for (const SyncEntry& entry : entries) evidence.add_entry(entry);
  for (const FeedbackSignals& signals : signals_) evidence.add_entry(signals.entry);
  for (const auto& [sender, count] : observations_.accepted_counts)
    evidence.add_accepted_messages(sender, count);
  for (const std::size_t index : junk_indices) {
    FeedbackSignals& signals = signals_[index];
    signals.is_sender_protected = is_sender_protected(observations_.messages[index]);
    signals.is_sender_trusted = evidence.is_trusted(signals.entry.sender);
  }
  classify_messages(junk_indices | std::views::filter([this](std::size_t index) {
                      return needs_classification(signals_[index]);
                    }) |
                    std::ranges::to<std::vector>());
  for (const std::size_t index : junk_indices) apply_feedback(index);
  classify_messages(unclassified_indices);
  for (const std::size_t index : unclassified_indices) apply_feedback(index);

  for (const FeedbackSignals& signals : signals_) {
    entries.push_back(signals.entry);
    if (!signals.entry.folder_label) entries.back().message_digest = entries.back().sender = 0;
  }
  withdraw_junk_of_trusted_senders(evidence, entries);
  withdraw_deleted_ham(evidence, entries);
  return std::move(report_);
}

void FeedbackLearner::collect_signals() {
  const std::vector<SyncEntry> entries =
      observations_.messages | std::views::transform([this](const OpenedMessage& message) {
        return make_sync_entry(message, history_, observations_.start_time);
      }) |
      std::ranges::to<std::vector>();
  const MovementDetector detector(history_, observations_.messages, entries);
  if (std::ranges::any_of(history_.get_state().entries, &SyncEntry::is_from_older_release)) {
    for (const store::Event& event : store::read_events(trainer_.get_transaction().get_database(),
                                                        store::EventKind::false_positive))
      false_positive_digests_.insert(event.message_digest);
  }
  is_tagged_spam_delivered_to_junk_ = detector.is_tagged_spam_delivered_to_junk();
  signals_.reserve(entries.size());
  for (const auto& [message, entry] : std::views::zip(observations_.messages, entries)) {
    FeedbackSignals& signals = signals_.emplace_back(FeedbackSignals{
        .entry = entry,
        .is_read = message.listing.is_read || message.listing.is_sent,
        .is_clearly_ham = message.listing.is_sent,
        .is_clearly_spam = history_.is_new_folder(entry.folder_id) || options_.reread,
        .recorded_verdict = message.recorded_verdict.verdict,
        .was_forgotten = !options_.reread && history_.was_forgotten(entry.message_digest),
        .record = trainer_.find_record(message.key)});
    detector.detect_movement(message, signals);
    inherit_previous_state(message, signals);
    revert_keyword_label(message, signals);
    if (options_.reread && !signals.record && signals.movement == Movement::unmoved)
      treat_as_first_seen(signals);
    signals.is_grace_expired =
        observations_.start_time - signals.entry.arrival_time >= options_.grace_period.count();
    // Of two copies in one pass, that outside Junk takes precedence, so it cannot wait for Junk.
    if (!is_trained() && entry.folder_label == Label::ham &&
        detector.has_opened_copy(entry, Label::spam))
      signals.is_clearly_ham = true;
  }
}

void FeedbackLearner::inherit_previous_state(const OpenedMessage& message,
                                             FeedbackSignals& signals) const {
  SyncEntry& entry = signals.entry;
  if (signals.movement != Movement::unmoved) {
    entry.was_accepted_by_provider =
        signals.movement == Movement::first_seen && message.listing.is_in_inbox &&
        message.correspondence.reported_state == mail::AuthenticationState::passed &&
        !history_.is_new_folder(entry.folder_id);
    return;
  }
  const SyncEntry& previous = *signals.previous_entry;
  entry.was_first_seen_unmodified = previous.was_first_seen_unmodified;
  entry.is_provisional = previous.is_provisional;
  entry.was_accepted_by_provider = previous.was_accepted_by_provider;
  if (signals.has_same_key) entry.junk_exit = previous.junk_exit;
  entry.is_keyword_verified =
      signals.has_same_key &&
      (has_user_changed_keyword(previous, entry.keyword) ? entry.keyword != KeywordState::none
                                                         : previous.is_keyword_verified);
  if (!signals.was_moved_here_by_filter &&
      (previous.training_delay != TrainingDelay::none || entry.is_provisional ||
       entry.junk_exit != JunkExit::none))
    entry.arrival_time = previous.arrival_time;
  // The user may be opening old spam only to delete it.
  if (previous.training_delay == TrainingDelay::until_read && signals.is_read)
    entry.arrival_time = observations_.start_time;
}

// Release 0.2 took every keyword for a verified label. Such a label is reverted and derived again,
// unless the message also has a flag, or was evidently moved into or out of Junk.
void FeedbackLearner::revert_keyword_label(const OpenedMessage& message, FeedbackSignals& signals) {
  const SyncEntry& entry = signals.entry;
  if (signals.movement != Movement::unmoved || !signals.previous_entry->is_from_older_release ||
      entry.keyword == KeywordState::none || entry.keyword != signals.previous_entry->keyword)
    return;
  const Label label = *message.listing.keywords.label;
  if (label == Label::spam && entry.folder_label == Label::spam && !entry.was_first_seen_unmodified)
    return;
  const bool was_false_positive = entry.folder_label == Label::ham &&
                                  false_positive_digests_.contains(entry.message_digest) &&
                                  (!entry.is_tagged_spam || is_tagged_spam_delivered_to_junk_);
  if (label == Label::ham && (entry.is_answered_or_flagged || was_false_positive)) return;
  if (!training::revert_verified_label(trainer_, entry.message_digest, label, entry.sender)) return;
  treat_as_first_seen(signals);
  signals.record.reset();
  signals.is_clearly_spam = true;
}

// Reverts the moves of earlier passes that have turned out to be the start of `bulk_move`.
void FeedbackLearner::revert_earlier_moves(const SyncEntry& bulk_move,
                                           std::span<SyncEntry> entries) {
  for (SyncEntry& entry : entries) {
    if (entry.folder_id != bulk_move.folder_id ||
        !has_left_junk_near(entry, bulk_move.arrival_time))
      continue;
    const JunkExit junk_exit = std::exchange(entry.junk_exit, JunkExit::bulk);
    if (junk_exit == JunkExit::bulk) continue;
    const auto features =
        training::revert_verified_label(trainer_, entry.message_digest, Label::ham, entry.sender);
    if (features && junk_exit == JunkExit::single_after_learning)
      trainer_.learn_message({entry.message_digest}, Label::spam, LabelConfidence::unverified,
                             *features);
  }
}

bool FeedbackLearner::is_trained() const {
  const auto& site_store = trainer_.get_options().site_store;
  const training::StoreTransaction& transaction = trainer_.get_transaction();
  return classify::is_trained(transaction.get_model(), transaction.get_totals()) ||
         (site_store &&
          classify::is_trained(transaction.get_model(), site_store->get_state()->totals));
}

bool FeedbackLearner::is_sender_protected(const OpenedMessage& message) const {
  const inference::Standing standing =
      inference::assess_sender(message.correspondence,
                               *trainer_.get_options().classifier_options.sender_options,
                               trainer_.get_sender_history())
          .standing;
  return standing == inference::Standing::allowed || standing == inference::Standing::correspondent;
}

void FeedbackLearner::classify_messages(std::span<const std::size_t> indices) {
  if (indices.empty()) return;
  const bool can_classify = is_trained();
  if (can_classify) trainer_.compute_pending_weights();
  inference::Classifier classifier =
      trainer_.make_classifier(trainer_.get_options().classifier_options);
  for (const std::size_t index : indices) {
    const OpenedMessage& message = observations_.messages[index];
    FeedbackSignals& signals = signals_[index];
    // A sender rule can cast doubt on ham, but it is no evidence for either label.
    const auto has_verdict = [&](Verdict verdict) {
      if (!can_classify) return true;
      const Features& features = observations_.spool.read(message.features_range);
      return classifier.classify_features(features).verdict == verdict &&
             (verdict == Verdict::spam ||
              classifier.classify_features(features, message.correspondence).verdict == verdict);
    };
    if (signals.entry.folder_label == Label::spam) {
      signals.is_clearly_spam = has_verdict(Verdict::spam);
      continue;
    }
    const RecordedVerdict& tag = message.recorded_verdict;
    const bool was_unclear =
        signals.movement == Movement::unmoved &&
        signals.previous_entry->training_delay == TrainingDelay::until_grace_ends;
    if (was_unclear ||
        (tag.is_trusted && (tag.verdict != Verdict::ham || tag.has_non_score_source)))
      continue;
    // Unread mail must also be ham for the store as it is now.
    signals.is_clearly_ham = (tag.is_trusted && (signals.is_read || !signals.is_grace_expired)) ||
                             has_verdict(Verdict::ham);
    signals.entry.is_provisional = can_classify && signals.is_clearly_ham && signals.is_read &&
                                   !history_.is_new_folder(signals.entry.folder_id);
  }
}

void FeedbackLearner::apply_feedback(std::size_t index) {
  const OpenedMessage& message = observations_.messages[index];
  FeedbackSignals& signals = signals_[index];
  SyncEntry& entry = signals.entry;
  signals.record = trainer_.find_record(message.key);
  const FeedbackDecision decision = decide_feedback(signals);
  const Label label =
      decision.assignment ? decision.assignment->label : entry.folder_label.value_or(Label::ham);
  const Features& features = observations_.spool.read(message.features_range);
  if (message.listing.is_sent && entry.folder_label == Label::ham &&
      signals.movement != Movement::moved) {
    record_sent_message(trainer_, signals, message.correspondence, message.key.arrival_time,
                        message.details.change_time);
  } else {
    record_received_message(trainer_, signals, decision,
                            {.key = message.key,
                             .label = label,
                             .features = features,
                             .correspondence = message.correspondence,
                             .timestamp = message.details.change_time});
  }
  if (signals.movement == Movement::moved_in_bulk && entry.junk_exit == JunkExit::bulk)
    observer_.on_skipped(
        message.source,
        "moved out of Junk in bulk, so not learned as ham; \"train --firm --ham\" learns it");
  entry.training_delay = decision.training_delay;
  // Leaving the filter's destination folder is user feedback, but archiving from the inbox is not.
  entry.moved_by = decision.moved_by == MovedBy::filter && message.listing.is_in_inbox
                       ? MovedBy::unknown
                       : decision.moved_by;
  // From now on, the sync entry records the move.
  if (const FilterMove* move = history_.find_filter_move(entry.message_digest, entry.folder_id);
      move != nullptr && (signals.was_moved_here_by_filter || signals.movement == Movement::moved ||
                          signals.movement == Movement::moved_in_bulk)) {
    for (const auto kind : {store::EventKind::move_started, store::EventKind::move_completed})
      store::remove_event(trainer_.get_transaction().get_database(), kind, *move);
  }
  if (signals.record &&
      (signals.record->tokenizer_version < tokenizer::kVersion || message.key.wrapper_digest != 0))
    trainer_.update_features(message.key, features);
  const auto outcome = learn_message(message, features, signals, decision);
  if (outcome) report_.count_outcome(*outcome);
  if (decision.assignment && outcome != training::LearnOutcome::added) entry.is_provisional = false;
  const bool changes_training_set =
      outcome == training::LearnOutcome::added || outcome == training::LearnOutcome::corrected;
  if (options_.dry_run && (changes_training_set || entry.is_in_grace_period()))
    report_.planned_changes.push_back({message.source, entry.folder_id, label, outcome});
  observer_.on_progress("learning", ++applied_count_, signals_.size());
}

std::optional<training::LearnOutcome> FeedbackLearner::learn_message(
    const OpenedMessage& message, const Features& features, const FeedbackSignals& signals,
    const FeedbackDecision& decision) {
  if (!decision.assignment) return std::nullopt;
  const auto [label, confidence] = *decision.assignment;
  if (label == Label::ham) new_ham_digests_.insert(message.key.message_digest);
  if (label == Label::spam && confidence == LabelConfidence::verified &&
      history_.is_only_account() && new_ham_digests_.contains(message.key.message_digest)) {
    observer_.on_skipped(message.source, "also filed as ham, which takes precedence");
    return std::nullopt;
  }
  // Replaces a weak record, now that the message has been read.
  if (signals.movement == Movement::unmoved &&
      signals.previous_entry->training_delay == TrainingDelay::until_read && signals.is_read &&
      signals.record && signals.record->label == label)
    trainer_.remove_unverified_record(message.key.message_digest);
  if (decision.evidence != Evidence::weak)
    return trainer_.learn_message(message.key, label, confidence, features);
  Features text_features = features;
  remove_group(text_features, Group::tally);
  return trainer_.learn_message(message.key, label, confidence, text_features);
}

// The evidence for a sender may arrive after another filter's mistake has been learned.
void FeedbackLearner::withdraw_junk_of_trusted_senders(const SenderEvidence& evidence,
                                                       std::span<const SyncEntry> entries) {
  boost::unordered_flat_set<mail::ContactKey> senders;
  for (const auto& [sender, count] : observations_.accepted_counts) senders.insert(sender);
  for (const OpenedMessage& message : observations_.messages) {
    if (message.listing.role != Label::ham) continue;
    senders.insert(message.correspondence.sender);
    if (message.listing.is_sent)
      senders.insert(message.correspondence.recipients.begin(),
                     message.correspondence.recipients.end());
  }
  for (const SyncEntry& entry : entries) {
    if (entry.folder_label != Label::spam || entry.moved_by == MovedBy::user ||
        !senders.contains(entry.sender))
      continue;
    const auto record = trainer_.find_record({entry.message_digest});
    if (record && record->label == Label::spam &&
        (evidence.is_correspondent(entry.sender) ||
         (entry.moved_by == MovedBy::unknown && evidence.is_trusted(entry.sender))))
      trainer_.remove_unverified_record(entry.message_digest);
  }
}

// A pass may run between the user's opening a spam and deleting it.
void FeedbackLearner::withdraw_deleted_ham(const SenderEvidence& evidence,
                                           std::span<SyncEntry> entries) {
  std::vector<SyncEntry*> deleted_entries;
  for (SyncEntry& entry : entries) {
    if (observations_.start_time - entry.arrival_time >= options_.grace_period.count() &&
        entry.missing_since == 0)
      entry.is_provisional = false;
    if (entry.is_provisional && entry.missing_since != 0 && !evidence.is_established(entry.sender))
      deleted_entries.push_back(&entry);
  }
  for (SyncEntry* entry : deleted_entries) {
    const auto record = trainer_.find_record({entry->message_digest});
    // If it reappears in another folder, it is learned again.
    if (record && record->label == Label::ham &&
        trainer_.remove_unverified_record(entry->message_digest))
      entry->training_delay = TrainingDelay::until_read_or_grace_ends;
  }
  for (SyncEntry& entry : entries)
    entry.is_provisional = entry.is_provisional && entry.missing_since == 0;
}

}  // namespace chaff::feedback
