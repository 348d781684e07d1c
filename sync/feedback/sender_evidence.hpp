#pragma once

// What one account says about a sender whose mail another filter has put in Junk.

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>

#include "engine/training/trainer.hpp"
#include "store/sync_state.hpp"

namespace chaff::feedback {

/// How many messages in Junk are outweighed by one that the user keeps, and by one that passed
/// authentication and that the provider delivered to the inbox. A ratio, so that one spam left in
/// the inbox does not protect its sender for good.
inline constexpr std::int64_t kJunkPerKeptMessage = 4;
inline constexpr std::int64_t kJunkPerAcceptedMessage = 8;

class SenderEvidence {
 public:
  /// Results include the uncommitted changes of `trainer`.
  explicit SenderEvidence(training::Trainer& trainer) : transaction_(trainer.get_transaction()) {}

  /// Call this once for each message of the account.
  void add_entry(const store::SyncEntry& entry);
  void add_accepted_messages(mail::ContactKey sender, std::int64_t count) {
    counts_[sender].accepted_count += count;
  }

  [[nodiscard]] bool is_correspondent(mail::ContactKey sender) const;
  /// Whether the sender's mail outside Junk outweighs that in it, and the user has junked none.
  [[nodiscard]] bool is_trusted(mail::ContactKey sender) const;
  /// Whether the sender is a correspondent, or has ham that has outlasted its grace period.
  [[nodiscard]] bool is_established(mail::ContactKey sender) const;

 private:
  struct MessageCounts {
    std::int64_t junk_count = 0;
    std::int64_t accepted_count = 0;
    std::int64_t provisional_count = 0;
  };

  [[nodiscard]] MessageCounts get_counts(mail::ContactKey sender) const;
  [[nodiscard]] std::int64_t count_learned_ham(mail::ContactKey sender) const;

  training::StoreTransaction& transaction_;
  boost::unordered_flat_map<mail::ContactKey, MessageCounts> counts_;
};

}  // namespace chaff::feedback
