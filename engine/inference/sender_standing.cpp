#include "engine/inference/sender_standing.hpp"

#include <algorithm>
#include <chrono>

namespace chaff::inference {
namespace {

using mail::AuthenticationState;
using store::Contact;
using store::Relation;

bool is_reply_to_user(const mail::SenderHeader& header, const SenderHistory& history) {
  const auto is_recently_sent = [&history](mail::ContactKey message_id) {
    const Contact contact = history.find_contact(message_id);
    return contact.relation == Relation::sent_message &&
           std::chrono::system_clock::now().time_since_epoch() - contact.timestamp <
               store::kReplyWindow;
  };
  return header.list == 0 && std::ranges::any_of(header.referenced_message_ids, is_recently_sent);
}

// Returns the standing of a sender who is not blocked, and poses as nobody.
Standing get_genuine_standing(const mail::SenderHeader& header, const SenderFacts& facts,
                              Relation relation, bool is_allowed) {
  if (facts.is_shared) return Standing::shared;
  if (header.is_ambiguous) return Standing::ambiguous;
  if (facts.is_user) return Standing::user_address;
  if (facts.state == AuthenticationState::failed &&
      (is_allowed || facts.is_correspondent || facts.is_reply))
    return Standing::unauthenticated;
  if (facts.is_correspondent) return Standing::correspondent;
  if (relation == Relation::revoked) return Standing::revoked;
  return facts.is_reply ? Standing::reply : Standing::stranger;
}

}  // namespace

SenderAssessment assess_sender(const mail::SenderHeader& header, const SenderOptions& options,
                               const SenderHistory& history, std::string_view user_address) {
  const Authentication authentication = check_authentication(header, options.authserv_ids, history);
  std::optional<SenderLists::Match> list_match;
  for (const std::string& address : header.from_addresses) {
    list_match = options.lists.find_match(address);
    if (list_match && list_match->rule == SenderLists::Rule::block)
      return {Standing::blocked, {}, authentication};
  }
  if (header.from.address == 0) return {Standing::ambiguous, {}, authentication};

  const Contact contact = history.find_contact(header.from.address);
  SenderFacts facts{
      .state = authentication.state,
      .is_user = contact.relation == Relation::user_address || header.was_delivered_to_sender ||
                 header.from.address == mail::compute_address_key(user_address),
      .is_correspondent = contact.is_correspondent(),
      .is_reply = contact.relation != Relation::revoked && is_reply_to_user(header, history)};
  const bool is_allowed = list_match && !(list_match->is_domain_match && facts.is_user);
  if (is_allowed && !header.is_ambiguous && facts.state != AuthenticationState::failed)
    return {Standing::allowed, {}, authentication};

  facts.is_shared = !facts.is_user && history.is_shared_sender(header);
  const auto impersonation = detect_impersonation(header, facts, history);
  return {impersonation ? Standing::impersonation
                        : get_genuine_standing(header, facts, contact.relation, is_allowed),
          impersonation, authentication,
          facts.is_correspondent && !facts.is_user && !header.is_ambiguous};
}

}  // namespace chaff::inference
