#pragma once

#include <span>
#include <vector>

#include "engine/inference/count_source.hpp"
#include "mail/message/sender_header.hpp"

namespace chaff::inference {

/// Reads what a user's store and the site's know about senders.
class SenderHistory {
 public:
  /// Either may be null. The contacts of `user_store` take precedence, and the tallies are summed.
  SenderHistory(CountSource* user_store, CountSource* site_store);

  [[nodiscard]] std::vector<Counts> read_tallies(std::span<const FeatureId> ids) const;
  [[nodiscard]] bool has_ham(FeatureId tally_id) const {
    return read_tallies({&tally_id, 1}).front().ham > 0;
  }

  /// The relation is `none` for a key of 0, or one that no store has.
  [[nodiscard]] store::Contact find_contact(mail::ContactKey key) const;

  /// Whether any of `alias_keys` belongs to a correspondent or to the user.
  [[nodiscard]] bool has_known_owner(std::span<const mail::ContactKey> alias_keys) const;
  [[nodiscard]] bool has_known_owner(mail::ContactKey alias_key) const {
    return has_known_owner({&alias_key, 1});
  }

  /// Whether `alias_key` belongs to the user.
  [[nodiscard]] bool is_user_alias(mail::ContactKey alias_key) const;

  /// Whether many people send through the address of `header`, as shown by the display names and
  /// Reply-To addresses of its ham and of this message. Spam does not count, since it can be
  /// forged.
  [[nodiscard]] bool is_shared_sender(const mail::SenderHeader& header) const;

  /// Whether most ham from `address` reports a pass.
  [[nodiscard]] bool usually_passes(mail::ContactKey address) const;

 private:
  [[nodiscard]] std::vector<store::Contact> find_owners(
      std::span<const mail::ContactKey> alias_keys) const;

  std::vector<CountSource*> stores_;
};

}  // namespace chaff::inference
