#include "sync/account/new_messages.hpp"

#include <chrono>
#include <cstdint>
#include <string_view>

#include "mail/message/sender_header.hpp"

namespace chaff::account {
namespace {

using store::ImapMessage;

// Allows for clock skew, and for providers that fetch mail from other accounts and keep its
// original date.
constexpr std::chrono::seconds kArrivalTimeTolerance = std::chrono::days(1);
// Some mail clients move a message by uploading it again, which gives it a new INTERNALDATE.
constexpr std::chrono::seconds kMaxMoveDuration = std::chrono::minutes(10);
// Stricter than the ham cutoff, because it overrides the provider's spam verdict.
constexpr double kRestoreHamCutoff = 0.01;
// The largest gap in a folder's UIDs that a user's moves between two sync cycles can explain.
constexpr std::size_t kMaxUnseenDepartures = 10;

}  // namespace

bool is_redelivered(const feedback::MessageHistory& history, std::int64_t arrival_time) {
  return history.last_move_time != 0 &&
         arrival_time > history.last_move_time + kMaxMoveDuration.count();
}

bool is_possibly_new(const feedback::MessageHistory& history, Label folder_label,
                     std::int64_t arrival_time, std::int64_t last_cycle_time) {
  if (history.has_copy_with_role.ham ||
      (history.last_move_time != 0 && !is_redelivered(history, arrival_time)))
    return false;
  // The same spam is often delivered twice. A copy made by the user would have the date of the
  // message in Junk.
  if (history.has_copy_with_role.spam)
    return folder_label == Label::ham && arrival_time > last_cycle_time;
  return arrival_time >= last_cycle_time - kArrivalTimeTolerance.count();
}

bool has_flag_preventing_move(ImapMessage message, Label folder_label) {
  return message.has_flag(ImapMessage::deleted) ||
         (folder_label == Label::ham && message.has_flag(ImapMessage::answered_or_flagged));
}

bool should_move_message(const inference::ClassificationResult& result, std::string_view message,
                         Label folder_label) {
  if (folder_label == Label::ham) return result.verdict == classify::Verdict::spam;
  // A correspondent's mail does not belong in Junk, even where its text makes it unsure.
  if (result.verdict_source == inference::VerdictSource::correspondent ||
      result.verdict_source == inference::VerdictSource::reply)
    return true;
  if (result.verdict != classify::Verdict::ham) return false;
  if (result.verdict_source != inference::VerdictSource::score) return true;
  return result.probability < kRestoreHamCutoff &&
         mail::parse_sender_header(message).reported_state != mail::AuthenticationState::failed;
}

bool is_possible_user_move(ImapMessage message, std::int64_t arrival_time,
                           std::size_t planned_move_count, UnseenDepartures departures,
                           std::int64_t last_cycle_time) {
  if (departures.total_count == 0) return false;
  // A count above the limit indicates an emptied folder, or a server that assigns non-consecutive
  // UIDs.
  const bool explains_all_moves = departures.destination_count >= planned_move_count &&
                                  departures.destination_count <= kMaxUnseenDepartures;
  return explains_all_moves || message.has_flag(ImapMessage::seen) ||
         arrival_time <= last_cycle_time;
}

}  // namespace chaff::account
