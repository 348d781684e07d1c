#include "sync/feedback/sender_evidence.hpp"

#include <algorithm>
#include <array>

#include "tokenizer/tally_features.hpp"

namespace chaff::feedback {

void SenderEvidence::add_entry(const store::SyncEntry& entry) {
  if (entry.folder_label == Label::spam) ++counts_[entry.sender].junk_count;
  if (entry.is_provisional) ++counts_[entry.sender].provisional_count;
  // After its grace period, it counts only if the user has kept it.
  if (entry.was_accepted_by_provider && entry.is_in_grace_period() && entry.missing_since == 0)
    add_accepted_messages(entry.sender, 1);
}

bool SenderEvidence::is_correspondent(mail::ContactKey sender) const {
  return transaction_.get_address_book().find_contact(sender).is_correspondent();
}

bool SenderEvidence::is_trusted(mail::ContactKey sender) const {
  if (sender == 0) return false;
  const MessageCounts counts = get_counts(sender);
  if (count_learned_ham(sender) * kJunkPerKeptMessage +
          counts.accepted_count * kJunkPerAcceptedMessage <
      std::max<std::int64_t>(counts.junk_count, 1))
    return false;
  const store::Relation relation = transaction_.get_address_book().find_contact(sender).relation;
  return relation != store::Relation::revoked && relation != store::Relation::user_address;
}

bool SenderEvidence::is_established(mail::ContactKey sender) const {
  return sender != 0 && (count_learned_ham(sender) > get_counts(sender).provisional_count ||
                         is_correspondent(sender));
}

SenderEvidence::MessageCounts SenderEvidence::get_counts(mail::ContactKey sender) const {
  const auto found = counts_.find(sender);
  return found == counts_.end() ? MessageCounts{} : found->second;
}

std::int64_t SenderEvidence::count_learned_ham(mail::ContactKey sender) const {
  return transaction_.read_tallies(std::array{tokenizer::tally::get_sender_id(sender)}).front().ham;
}

}  // namespace chaff::feedback
