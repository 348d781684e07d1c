#pragma once

// What a user's label implies besides a training record: changes to correspondents, and the outcome
// of the filter's verdict.

#include <cstdint>
#include <optional>

#include "engine/training/trainer.hpp"

namespace chaff::training {

struct LabeledMessage {
  pipeline::MessageKey key;
  Label label;
  const Features& features;
  const mail::Correspondence& correspondence;
  bool is_sent = false;
  /// Whether the message was in Junk or had a spam verdict, if the caller can observe that.
  std::optional<bool> was_treated_as_spam;
  /// When the user set the label, in microseconds since the Unix epoch.
  std::int64_t timestamp = store::get_time_microseconds();
};

/// Call this before a verified ham label is learned. The message was a false positive if it was
/// filed or learned as spam or, where that is unknown, if it scores as spam. In that case its
/// sender becomes a correspondent, and the outcome is recorded.
void record_if_false_positive(Trainer& trainer, const LabeledMessage& message);

/// Call this for a verified spam label. Its sender stops being a correspondent, unless the message
/// may be a forgery: it failed authentication, or did not pass although the sender's mail usually
/// does.
void revoke_sender(Trainer& trainer, const LabeledMessage& message);

/// Undoes a verified label that the user did not set: removes its record and its outcome, and its
/// effect on the contact of `sender`. Does nothing unless the message is verified as `label`.
/// Returns the features of the removed record.
std::optional<Features> revert_verified_label(Trainer& trainer, std::uint64_t message_digest,
                                              Label label, mail::ContactKey sender);

/// Makes all verified spam unverified, and removes all verified ham and the contacts that either
/// caused. The next sync reads all mail again, and derives the labels of that ham from its folders.
/// Returns the number of records affected.
std::int64_t forget_verified_labels(const StoreOptions& store_options,
                                    pipeline::Observer& observer);

/// Learns an explicitly labeled message, and updates the correspondents.
LearnOutcome learn_labeled_message(Trainer& trainer, const LabeledMessage& message,
                                   LabelConfidence confidence);

}  // namespace chaff::training
