#include "sync/feedback/feedback_rules.hpp"

#include <algorithm>
#include <array>

namespace chaff::feedback {
namespace {

using store::KeywordState;
using store::MovedBy;
using store::TrainingDelay;
using Signals = const FeedbackSignals&;

bool is_in_junk(Signals signals) { return signals.entry.folder_label == Label::spam; }

// Some servers swap the keywords on any move, so the message must not have moved.
template <Label NewLabel>
bool was_keyword_set_by_user(Signals signals) {
  const KeywordState keyword = signals.entry.keyword;
  if (!signals.has_same_key || !has_user_changed_keyword(*signals.previous_entry, keyword))
    return false;
  if (keyword == KeywordState::none) return signals.entry.folder_label == NewLabel;
  return (keyword == KeywordState::junk) == (NewLabel == Label::spam);
}

bool has_no_role(Signals signals) { return !signals.entry.folder_label; }

template <Label Role>
bool was_moved_by_user(Signals signals) {
  return signals.entry.folder_label == Role && !signals.was_moved_here_by_filter &&
         (signals.movement == Movement::moved || signals.movement == Movement::copied);
}

bool has_left_junk_in_bulk(Signals signals) {
  return signals.movement == Movement::moved_in_bulk && !is_in_junk(signals);
}

bool was_answered_or_flagged(Signals signals) {
  if (!signals.entry.is_answered_or_flagged) return false;
  const store::SyncEntry* previous = signals.previous_entry;
  if (previous == nullptr) return !signals.was_forgotten;
  // Without a record of the flag, it may predate a later request to learn or forget the message.
  if (previous->keyword == KeywordState::unknown)
    return previous->is_in_grace_period() ||
           (signals.record && signals.record->label == Label::ham);
  return !previous->is_answered_or_flagged &&
         !(previous->is_from_older_release && previous->keyword != KeywordState::none);
}

bool is_unchanged_or_forgotten(Signals signals) {
  return signals.was_forgotten || (signals.movement == Movement::unmoved &&
                                   signals.previous_entry->training_delay == TrainingDelay::none &&
                                   !signals.was_moved_here_by_filter);
}

bool is_protected_in_junk(Signals signals) {
  return is_in_junk(signals) && signals.is_sender_protected;
}

template <Label Role>
bool has_folder_changed_role(Signals signals) {
  return signals.entry.folder_label == Role && (signals.movement == Movement::role_changed ||
                                                signals.movement == Movement::moved_in_bulk);
}

bool was_junked_by_filter(Signals signals) {
  return is_in_junk(signals) &&
         (signals.was_moved_here_by_filter || signals.recorded_verdict == classify::Verdict::spam ||
          (signals.movement == Movement::unmoved &&
           signals.previous_entry->moved_by == MovedBy::filter));
}

bool has_conflicting_record(Signals signals) {
  return signals.record && signals.record->label != signals.entry.folder_label;
}

bool is_trusted_in_junk(Signals signals) {
  return is_in_junk(signals) && signals.is_sender_trusted;
}

bool is_clearly_spam(Signals signals) { return is_in_junk(signals) && signals.is_clearly_spam; }

bool is_suspected_by_a_filter(Signals signals) {
  return signals.was_moved_here_by_filter || signals.recorded_verdict == classify::Verdict::spam ||
         signals.entry.keyword == KeywordState::junk;
}

template <bool IsRead, bool IsClearlyHam>
bool has_state(Signals signals) {
  return signals.is_read == IsRead && signals.is_clearly_ham == IsClearlyHam;
}

using enum Evidence;
using enum Label;

constexpr auto kFeedbackRules = std::to_array<FeedbackRule>({
    {"A Junk keyword replaces NotJunk on a message that has not moved",
     was_keyword_set_by_user<spam>, verified, spam},
    {"A NotJunk keyword replaces Junk on a message that has not moved",
     was_keyword_set_by_user<ham>, verified, ham},
    {"It is in a folder with no role", has_no_role, none},
    {"You moved or copied it into Junk", was_moved_by_user<spam>, verified, spam},
    {"You moved or copied it out of Junk", was_moved_by_user<ham>, verified, ham},
    {"It left Junk in bulk, or Junk was renamed", has_left_junk_in_bulk, none},
    {"You answered or flagged it outside Junk", was_answered_or_flagged, verified, ham},
    {"You forgot it; or it was already processed, and at most archived", is_unchanged_or_forgotten,
     none},
    {"It is in Junk, from a correspondent or an allowed sender", is_protected_in_junk, none},
    {"Its folder has become Junk", has_folder_changed_role<spam>, unverified, spam},
    {"You configured its folder as ham", has_folder_changed_role<ham>, unverified, ham},
    {"chaff put it in Junk", was_junked_by_filter, after_grace, spam},
    {"It is learned under the other label, as from another account", has_conflicting_record, none},
    {"Another filter put it in Junk, but its sender is trusted", is_trusted_in_junk, none},
    {"Another filter put it in Junk, and chaff agrees, is untrained, or first sees that folder",
     is_clearly_spam, unverified, spam},
    {"Another filter put it in Junk", is_in_junk, after_grace, spam},
    {"Outside Junk, it is tagged `spam` or has a Junk keyword, or chaff moved it there",
     is_suspected_by_a_filter, none},
    {"You read it, and it is clearly ham", has_state<true, true>, unverified, ham},
    {"You read it, and it is not clearly ham", has_state<true, false>, after_grace, ham},
    {"It is unread, and clearly ham", has_state<false, true>, weak, ham},
    {"It is unread, and not clearly ham", has_state<false, false>, until_read},
});

MovedBy get_mover(Signals signals, Evidence evidence) {
  if (evidence == verified) return MovedBy::user;
  if (signals.was_moved_here_by_filter) return MovedBy::filter;
  if (signals.movement == Movement::unmoved) return signals.previous_entry->moved_by;
  return was_junked_by_filter(signals) ? MovedBy::filter : MovedBy::unknown;
}

}  // namespace

std::span<const FeedbackRule> get_feedback_rules() { return kFeedbackRules; }

FeedbackDecision decide_feedback(const FeedbackSignals& signals) {
  const FeedbackRule& rule = *std::ranges::find_if(
      kFeedbackRules, [&](const FeedbackRule& row) { return row.applies(signals); });
  FeedbackDecision decision{.evidence = rule.evidence,
                            .moved_by = get_mover(signals, rule.evidence)};
  if (rule.evidence == none) return decision;
  if (rule.evidence == verified || rule.evidence == unverified) {
    decision.assignment = {rule.label, rule.evidence == verified ? LabelConfidence::verified
                                                                 : LabelConfidence::unverified};
  } else if (!signals.is_grace_expired) {
    decision.training_delay = rule.evidence == weak ? TrainingDelay::until_read_or_grace_ends
                                                    : TrainingDelay::until_grace_ends;
  } else if (rule.evidence == until_read) {
    decision.training_delay = TrainingDelay::until_read;
  } else if (!has_conflicting_record(signals)) {
    if (rule.evidence == weak) decision.training_delay = TrainingDelay::until_read;
    decision.assignment = {rule.label, LabelConfidence::unverified};
  }
  return decision;
}

bool has_user_changed_keyword(const store::SyncEntry& previous_entry, KeywordState keyword) {
  if (keyword == previous_entry.keyword) return false;
  if (keyword == KeywordState::none) return previous_entry.is_keyword_verified;
  return previous_entry.keyword ==
         (keyword == KeywordState::junk ? KeywordState::not_junk : KeywordState::junk);
}

}  // namespace chaff::feedback
