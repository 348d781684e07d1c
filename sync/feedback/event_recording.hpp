#pragma once

// Records the feedback other than training labels: correspondents and classification outcomes.

#include <cstdint>

#include "engine/training/trainer.hpp"
#include "engine/training/user_labels.hpp"
#include "store/events.hpp"
#include "sync/feedback/feedback_rules.hpp"

namespace chaff::feedback {

/// `date` is the message's date in seconds. `change_time` is when it was last moved or marked, in
/// microseconds.
void record_sent_message(training::Trainer& trainer, const FeedbackSignals& signals,
                         const mail::Correspondence& message, std::int64_t date,
                         std::int64_t change_time);
void record_received_message(training::Trainer& trainer, const FeedbackSignals& signals,
                             const FeedbackDecision& decision, training::LabeledMessage message);

/// Records a move by the filter. Call it with `kind` set to `move_started` before the move, and to
/// `move_completed` after it. This way a crash cannot make the move look like a user's, nor a
/// failed move like a false positive.
void record_move(training::Trainer& trainer, store::EventKind kind, classify::Verdict verdict,
                 const store::Event& move_event);

}  // namespace chaff::feedback
