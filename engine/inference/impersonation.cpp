#include "engine/inference/impersonation.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "tokenizer/tally_features.hpp"

namespace chaff::inference {
namespace {

namespace tally = tokenizer::tally;
using mail::AuthenticationState;

// Public mailbox providers that are one letter away from a larger one.
constexpr auto kProviderDomains =
    std::to_array<std::string_view>({"mail.com", "email.com", "ymail.com", "gmail.com"});

bool is_known_domain(std::string_view domain, const SenderHistory& history) {
  return history.has_known_owner(mail::compute_domain_key(domain)) ||
         history.has_ham(tally::get_domain_id(domain));
}

// A list breaks authentication, sets Reply-To, and may relay a name under its own address. Anyone
// can add a list's fields, so only a list whose mail the user keeps is excused.
bool has_known_relay(const mail::SenderHeader& header, const SenderHistory& history) {
  return header.relay != 0 && history.has_ham(tally::get_relay_id(header.relay));
}

// An outsider does not know the Message-IDs of the user's mail.
bool continues_known_thread(const mail::SenderHeader& header, const SenderHistory& history) {
  return std::ranges::any_of(header.referenced_message_ids,
                             [&history](mail::ContactKey message_id) {
                               return history.has_ham(tally::get_message_id(message_id));
                             });
}

bool has_borrowed_name(const mail::Identity& from, const SenderHistory& history) {
  if (from.is_name_relayed) return false;
  const bool shows_known_person =
      (from.name != 0 && history.has_known_owner(std::array{from.name, from.short_name})) ||
      history.find_contact(from.displayed_address).is_known();
  // An organization uses its name on many addresses in its own domain.
  return shows_known_person && !history.has_ham(tally::get_named_sender_id(from)) &&
         !(from.is_name_of_domain && is_known_domain(from.domain, history));
}

bool has_similar_domain(const mail::Identity& from, const SenderHistory& history) {
  return history.has_known_owner(mail::compute_similar_domain_keys(from.domain)) &&
         !std::ranges::contains(kProviderDomains, from.domain) &&
         !is_known_domain(from.domain, history);
}

bool has_forged_user_domain(const mail::Identity& from, const SenderFacts& facts,
                            const SenderHistory& history) {
  return facts.state == AuthenticationState::failed &&
         (facts.is_user || history.is_user_alias(mail::compute_domain_key(from.domain))) &&
         !history.has_ham(tally::get_sender_state_id(from.address, AuthenticationState::failed));
}

bool has_redirected_replies(const mail::SenderHeader& header, const SenderFacts& facts,
                            const SenderHistory& history) {
  const mail::ContactKey reply_to = header.foreign_reply_to;
  if (reply_to == 0 || facts.state == AuthenticationState::passed) return false;
  // A service that sends for several people sets Reply-To on all of its mail.
  const std::vector<Counts> counts =
      history.read_tallies(std::array{tally::get_sender_id(header.from.address),
                                      tally::get_redirecting_sender_id(header.from.address)});
  if (counts[0].ham > 0 && counts[1].ham == counts[0].ham) return false;
  const store::Contact contact = history.find_contact(reply_to);
  return !contact.is_known() && contact.relation != store::Relation::mailing_list &&
         !history.has_ham(tally::get_reply_to_id(reply_to)) &&
         !history.has_ham(tally::get_sender_id(reply_to));
}

}  // namespace

std::optional<Impersonation> detect_impersonation(const mail::SenderHeader& header,
                                                  const SenderFacts& facts,
                                                  const SenderHistory& history) {
  const mail::Identity& from = header.from;
  const bool is_known = facts.is_user || facts.is_correspondent;
  if (!is_known && has_similar_domain(from, history)) return Impersonation::similar_domain;
  std::optional<Impersonation> impersonation;
  if (has_forged_user_domain(from, facts, history)) {
    impersonation = Impersonation::forged_user_domain;
  } else if (is_known && has_redirected_replies(header, facts, history)) {
    impersonation = Impersonation::redirected_replies;
  } else if (!is_known && !facts.is_shared && !facts.is_reply && has_borrowed_name(from, history) &&
             !continues_known_thread(header, history)) {
    impersonation = Impersonation::display_name;
  }
  return impersonation && !has_known_relay(header, history) ? impersonation : std::nullopt;
}

}  // namespace chaff::inference
