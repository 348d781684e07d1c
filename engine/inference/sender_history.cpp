#include "engine/inference/sender_history.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <ranges>

#include "tokenizer/tally_features.hpp"

namespace chaff::inference {
namespace {

namespace tally = tokenizer::tally;
using store::Contact;

// One person may use a few forms of their name.
constexpr std::uint32_t kMinSharedVariants = 4;

}  // namespace

SenderHistory::SenderHistory(CountSource* user_store, CountSource* site_store)
    : stores_{user_store, site_store} {
  std::erase(stores_, nullptr);
}

std::vector<Counts> SenderHistory::read_tallies(std::span<const FeatureId> ids) const {
  std::vector<Counts> sums(ids.size());
  for (CountSource* source : stores_) {
    for (const auto [sum, counts] : std::views::zip(sums, source->read_tallies(ids)))
      sum = {sum.spam + counts.spam, sum.ham + counts.ham};
  }
  return sums;
}

Contact SenderHistory::find_contact(mail::ContactKey key) const {
  if (key == 0) return {};
  for (CountSource* source : stores_) {
    for (const Contact& contact : source->read_contacts(std::array{Contact{key}.get_row_id()})) {
      if (contact.key == key && contact.can_affect_verdicts()) return contact;
    }
  }
  return {};
}

bool SenderHistory::has_known_owner(std::span<const mail::ContactKey> alias_keys) const {
  return std::ranges::any_of(find_owners(alias_keys), &Contact::is_known);
}

bool SenderHistory::is_user_alias(mail::ContactKey alias_key) const {
  return std::ranges::contains(find_owners({&alias_key, 1}), store::Relation::user_address,
                               &Contact::relation);
}

bool SenderHistory::is_shared_sender(const mail::SenderHeader& header) const {
  const mail::ContactKey address = header.from.address;
  const std::size_t own_bucket = tally::get_variant_bucket(header);
  const std::vector<Counts> totals = read_tallies(
      std::array{tally::get_sender_id(address), tally::get_variant_id(address, own_bucket)});
  if (totals[0].ham + 1 < totals[1].ham + kMinSharedVariants) return false;
  std::vector<FeatureId> other_ids;
  for (std::size_t bucket = 0; bucket < tokenizer::kVariantBucketCount; ++bucket) {
    if (bucket != own_bucket) other_ids.push_back(tally::get_variant_id(address, bucket));
  }
  const auto has_ham_count = [](Counts counts) { return counts.ham > 0; };
  return std::ranges::count_if(read_tallies(other_ids), has_ham_count) +
             (header.list == 0 ? 1 : 0) >=
         kMinSharedVariants;
}

bool SenderHistory::usually_passes(mail::ContactKey address) const {
  const std::vector<Counts> counts = read_tallies(
      std::array{tally::get_sender_id(address),
                 tally::get_sender_state_id(address, mail::AuthenticationState::passed)});
  return 2 * counts[1].ham > counts[0].ham;
}

std::vector<Contact> SenderHistory::find_owners(
    std::span<const mail::ContactKey> alias_keys) const {
  const std::vector<FeatureId> alias_row_ids(
      std::from_range, alias_keys | std::views::transform([](mail::ContactKey key) {
                         return Contact{key}.get_row_id();
                       }));
  std::vector<Contact> owners;
  for (CountSource* source : stores_) {
    std::vector<FeatureId> owner_row_ids;
    for (const Contact& contact : source->read_contacts(alias_row_ids)) {
      if (contact.relation == store::Relation::alias)
        owner_row_ids.push_back(contact.get_owner_row_id());
    }
    if (!owner_row_ids.empty()) owners.append_range(source->read_contacts(owner_row_ids));
  }
  return owners;
}

}  // namespace chaff::inference
