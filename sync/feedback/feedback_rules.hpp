#pragma once

// The table from observed transitions to labels, which every mailbox format shares. No I/O.
//
// Only a transition that the user evidently caused gives a verified label. Mail clients and
// providers run filters of their own, so a keyword or a delivery to Junk is not one.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "classify/verdict.hpp"
#include "store/sync_state.hpp"
#include "store/training_set.hpp"

namespace chaff::feedback {

/// How a message reached its current folder, inferred from its sync entries and timestamps.
enum class Movement : std::uint8_t {
  first_seen,
  /// The folder is the same, but its configured role has changed.
  role_changed,
  /// It is in the same folder, or in another folder with the same role.
  unmoved,
  /// It left a folder with the opposite role, or the folder that the filter moved it to.
  moved,
  /// It is also still in a folder with the opposite role.
  copied,
  /// It moved with a whole folder, as in a rename, or left Junk in bulk.
  moved_in_bulk,
};

struct FeedbackSignals {
  /// The current state.
  store::SyncEntry entry;
  Movement movement = Movement::first_seen;
  /// The entry from which `movement` starts, or null.
  const store::SyncEntry* previous_entry = nullptr;
  bool has_same_key = false;
  bool is_read = false;
  bool is_grace_expired = false;
  /// The user sent it, the filter classifies it as ham, or the filter is not trained yet.
  bool is_clearly_ham = false;
  /// It is in Junk, and waiting would gain nothing: this is the folder's first sync, the filter is
  /// not trained yet, or the filter agrees.
  bool is_clearly_spam = false;
  /// The verdict in its header, which may be forged.
  std::optional<classify::Verdict> recorded_verdict;
  bool was_moved_here_by_filter = false;
  bool was_forgotten = false;
  /// It is from a correspondent or an allowed sender.
  bool is_sender_protected = false;
  /// The user keeps other mail from its sender, or the provider accepts it.
  bool is_sender_trusted = false;
  std::optional<store::TrainingRecord> record;
};

enum class Evidence : std::uint8_t {
  none,
  verified,
  unverified,
  /// Unverified, once the grace period has ended.
  after_grace,
  /// Like `after_grace`, or as soon as it is read; and it does not count as mail that the user
  /// keeps.
  weak,
  /// Nothing until it is read.
  until_read,
};

/// One row of the table. The first row that applies decides.
struct FeedbackRule {
  std::string_view transition;  // As the manual prints it.
  bool (*applies)(const FeedbackSignals&);
  Evidence evidence;
  Label label = Label::ham;
};

std::span<const FeedbackRule> get_feedback_rules();

struct LabelAssignment {
  Label label;
  LabelConfidence confidence;
};

struct FeedbackDecision {
  Evidence evidence = Evidence::none;
  std::optional<LabelAssignment> assignment;
  store::TrainingDelay training_delay = store::TrainingDelay::none;
  store::MovedBy moved_by = store::MovedBy::unknown;
};

FeedbackDecision decide_feedback(const FeedbackSignals& signals);

/// Whether the keyword of an unmoved message changed in a way that no filter causes: it replaced
/// its opposite, or one that the user had set was removed.
bool has_user_changed_keyword(const store::SyncEntry& previous_entry, store::KeywordState keyword);

}  // namespace chaff::feedback
