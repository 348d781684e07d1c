#include "sync/feedback/movement_detector.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace chaff::feedback {

using store::MovedBy;
using store::SyncEntry;

MovementDetector::MovementDetector(const MailboxHistory& history,
                                   std::span<const OpenedMessage> messages,
                                   std::span<const SyncEntry> entries)
    : history_(history) {
  for (const OpenedMessage& message : messages) {
    const std::uint64_t digest =
        history.get_scoped_digest(message.key.message_digest, message.listing.folder_id);
    if (message.listing.role) opened_digests_[*message.listing.role].insert(digest);
  }
  const std::vector<SyncEntry>& previous_entries = history.get_state().entries;
  for (std::size_t i = 0; i < previous_entries.size(); ++i) {
    const SyncEntry& previous = previous_entries[i];
    const std::uint64_t digest =
        history.get_scoped_digest(previous.message_digest, previous.folder_id);
    if (!previous.folder_label ||
        !(opened_digests_.ham.contains(digest) || opened_digests_.spam.contains(digest)))
      continue;
    PreviousEntries& match = entries_by_digest_[digest];
    (history.is_present(i) ? match.present : match.absent)[*previous.folder_label] = &previous;
  }
  infer_delivery_rules(entries);
}

// A spam verdict on mail outside Junk implies a false positive only if a delivery rule moves such
// mail to Junk. That is assumed if most mail with a spam verdict is first seen in Junk, unmodified.
// If mail with another verdict is first seen so, another filter delivers to Junk too.
void MovementDetector::infer_delivery_rules(std::span<const SyncEntry> entries) {
  std::int64_t in_junk_count = 0;
  std::int64_t outside_junk_count = 0;
  boost::unordered_flat_set<std::uint64_t> counted_digests;
  const auto count_entry = [&](const SyncEntry& entry) {
    if (!entry.is_tagged_spam || !counted_digests.insert(entry.message_digest).second) return;
    if (entry.moved_by == MovedBy::user) {
      ++(entry.folder_label == Label::spam ? outside_junk_count : in_junk_count);
    } else if (entry.folder_label != Label::spam) {
      ++outside_junk_count;
    } else if (entry.was_first_seen_unmodified) {
      ++in_junk_count;
    }
  };
  for (const SyncEntry& entry : history_.get_state().entries) {
    count_entry(entry);
    if (entry.is_tagged && !entry.is_tagged_spam && entry.folder_label == Label::spam &&
        entry.was_first_seen_unmodified && entry.moved_by == MovedBy::unknown)
      has_other_delivery_filter_ = true;
  }
  std::ranges::for_each(entries, count_entry);
  is_tagged_spam_delivered_to_junk_ = in_junk_count > 0 && in_junk_count >= outside_junk_count;
}

bool MovementDetector::has_opened_copy(const SyncEntry& entry, Label role) const {
  return opened_digests_[role].contains(
      history_.get_scoped_digest(entry.message_digest, entry.folder_id));
}

void MovementDetector::detect_movement(const OpenedMessage& message,
                                       FeedbackSignals& signals) const {
  const SyncEntry& entry = signals.entry;
  if (const SyncEntry* previous = history_.find_entry(entry.key);
      previous != nullptr &&
      (previous->message_digest == entry.message_digest || !previous->folder_label)) {
    signals.previous_entry = previous;
    signals.has_same_key = true;
    signals.movement =
        previous->folder_label == entry.folder_label ? Movement::unmoved : Movement::role_changed;
    if (!previous->folder_label && entry.folder_label) signals.movement = Movement::first_seen;
  } else if (!message.details.is_redelivered && entry.folder_label) {
    std::tie(signals.movement, signals.previous_entry) = match_by_digest(entry);
  }
  if (!entry.folder_label) return;
  detect_filter_move(message, signals);
  // A second delivery of the same message is not a user's copy.
  const bool was_delivered_here =
      message.details.modification == ModificationState::none ||
      (signals.recorded_verdict && (signals.recorded_verdict == classify::Verdict::spam) ==
                                       (entry.folder_label == Label::spam));
  if (signals.movement == Movement::copied && was_delivered_here)
    signals.movement = Movement::first_seen;
  if (signals.movement == Movement::first_seen && !signals.was_moved_here_by_filter &&
      was_moved_unseen(message, signals))
    signals.movement = Movement::moved;
  const bool was_moved_by_client =
      entry.was_moved_by_client_filter &&
      (signals.previous_entry == nullptr || !signals.previous_entry->was_moved_by_client_filter);
  if (signals.movement == Movement::moved && was_moved_by_client)
    signals.movement = Movement::first_seen;
}

std::pair<Movement, const SyncEntry*> MovementDetector::match_by_digest(
    const SyncEntry& entry) const {
  const auto match =
      entries_by_digest_.find(history_.get_scoped_digest(entry.message_digest, entry.folder_id));
  if (match == entries_by_digest_.end()) return {Movement::first_seen, nullptr};
  const auto& [absent, present] = match->second;
  const Label role = *entry.folder_label;
  const Label opposite_role = role == Label::spam ? Label::ham : Label::spam;
  if (const SyncEntry* source = absent[role] != nullptr ? absent[role] : absent[opposite_role]) {
    // The filter's destination may have any role, so leaving it for a folder with the same role is
    // also a move.
    const bool has_left_filter_destination = role == Label::ham &&
                                             source->moved_by == MovedBy::filter &&
                                             source->folder_id != entry.folder_id;
    if (source == absent[role] && !has_left_filter_destination) return {Movement::unmoved, source};
    const bool was_renamed =
        history_.was_folder_removed(source->folder_id) && history_.is_new_folder(entry.folder_id);
    return {was_renamed ? Movement::moved_in_bulk : Movement::moved, source};
  }
  if (present[role] != nullptr) return {Movement::unmoved, present[role]};
  return {present[opposite_role] != nullptr ? Movement::copied : Movement::first_seen,
          present[opposite_role]};
}

void MovementDetector::detect_filter_move(const OpenedMessage& message,
                                          FeedbackSignals& signals) const {
  const SyncEntry& entry = signals.entry;
  const FilterMove* move = history_.find_filter_move(entry.message_digest, entry.folder_id);
  std::optional<std::int64_t> move_time;
  if (move != nullptr && (move->folder_id == entry.folder_id ||
                          (move->is_complete && history_.was_folder_removed(move->folder_id)))) {
    move_time = move->timestamp;
  } else if (move != nullptr && move->is_complete) {
    // This may be a copy that was not moved, or a second delivery.
    const bool is_other_copy =
        message.details.change_time / store::kMicrosecondsPerSecond < move->timestamp ||
        (entry.folder_label == Label::ham && has_opened_copy(entry, Label::spam));
    if (!is_other_copy) signals.movement = Movement::moved;
  } else if (entry.folder_label == Label::spam && signals.movement != Movement::unmoved &&
             (signals.previous_entry == nullptr ||
              signals.previous_entry->moved_by != MovedBy::user)) {
    // The mailbox's move marker persists on a message that a user has moved out of Junk and back.
    move_time = message.details.filter_move_time;
  }
  signals.was_moved_here_by_filter = move_time.has_value();
  if (move_time) signals.entry.arrival_time = *move_time;
}

// Whether the user moved the message before any pass had seen it in another folder.
bool MovementDetector::was_moved_unseen(const OpenedMessage& message,
                                        const FeedbackSignals& signals) const {
  if (message.details.was_moved_before_sync) return true;
  const SyncEntry& entry = signals.entry;
  const ModificationState modification = message.details.modification;
  // With several accounts, the record may instead describe a copy in another one.
  const bool has_moved_since_training =
      history_.is_only_account() && signals.previous_entry == nullptr && signals.record &&
      signals.record->label != entry.folder_label &&
      signals.record->get_confidence() == LabelConfidence::unverified &&
      message.details.change_time >= signals.record->timestamp;
  if (entry.folder_label == Label::spam) {
    const bool was_delivered_elsewhere =
        entry.is_tagged && modification != ModificationState::none && !has_other_delivery_filter_ &&
        !history_.is_new_folder(entry.folder_id);
    return !signals.was_forgotten && signals.recorded_verdict != classify::Verdict::spam &&
           (was_delivered_elsewhere || has_moved_since_training);
  }
  if (!entry.is_tagged_spam)
    return has_moved_since_training && modification == ModificationState::moved_from_junk;
  // Other folders also receive mail with a spam verdict, from rules that precede the spam rule.
  const bool is_likely_moved_from_junk = modification == ModificationState::modified_with_junk &&
                                         message.listing.is_in_inbox &&
                                         is_tagged_spam_delivered_to_junk_;
  return !has_opened_copy(entry, Label::spam) &&
         (modification == ModificationState::moved_from_junk || is_likely_moved_from_junk);
}

std::vector<SyncEntry> mark_bulk_moves(const MailboxHistory& history,
                                       std::span<const OpenedMessage> messages,
                                       std::span<FeedbackSignals> all_signals) {
  std::map<std::uint32_t, std::vector<FeedbackSignals*>> moves_by_folder;
  for (std::size_t i = 0; i < all_signals.size(); ++i) {
    FeedbackSignals& signals = all_signals[i];
    if ((signals.movement != Movement::moved && signals.movement != Movement::copied) ||
        signals.entry.folder_label != Label::ham || messages[i].listing.is_in_inbox)
      continue;
    signals.entry.junk_exit = signals.record && signals.record->label == Label::spam
                                  ? store::JunkExit::single_after_learning
                                  : store::JunkExit::single;
    signals.entry.arrival_time = messages[i].details.change_time / store::kMicrosecondsPerSecond;
    moves_by_folder[signals.entry.folder_id].push_back(&signals);
  }
  std::vector<SyncEntry> bulk_moves;
  for (const auto& [folder_id, moves] : moves_by_folder) {
    std::size_t move_count = moves.size();
    bool is_bulk = history.is_new_folder(folder_id) && move_count > 1;
    for (const SyncEntry& entry : history.get_state().entries) {
      if (entry.folder_id != folder_id ||
          !has_left_junk_near(entry, moves.front()->entry.arrival_time))
        continue;
      ++move_count;
      is_bulk = is_bulk || entry.junk_exit == store::JunkExit::bulk;
    }
    if (!is_bulk && move_count <= kMaxMovesFromJunk) continue;
    bulk_moves.push_back(moves.front()->entry);
    for (FeedbackSignals* signals : moves) {
      signals->movement = Movement::moved_in_bulk;
      signals->entry.junk_exit = store::JunkExit::bulk;
    }
  }
  return bulk_moves;
}

}  // namespace chaff::feedback
