#pragma once

// What a message's header says about its sender.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mail/message/authentication_state.hpp"
#include "mail/message/header.hpp"
#include "mail/message/identity.hpp"

namespace chaff::mail {

struct SenderHeader {
  /// The addresses of all From fields. Legitimate mail has exactly one.
  std::vector<std::string> from_addresses;
  /// The first valid From address, which a mail client displays.
  Identity from;

  /// The Reply-To address outside the domain of `from`, or a hash of several; 0 if there is none.
  ContactKey foreign_reply_to = 0;
  ContactKey message_id = 0;
  /// The In-Reply-To Message-ID, followed by those in References.
  std::vector<ContactKey> referenced_message_ids;
  /// The hash of List-Post, or else of List-Id; 0 unless the message came from a mailing list.
  ContactKey list = 0;
  /// `list`, or else the Sender address of a service or an older list that sent the message for its
  /// author; 0 if there is neither.
  ContactKey relay = 0;
  AuthenticationFields authentication;
  /// See `get_reported_state`.
  AuthenticationState reported_state = AuthenticationState::unknown;
  /// The hash of the result of `find_receiver_domain`.
  ContactKey receiver = 0;
  /// Whether From has several addresses, or a header limit may hide a second one.
  bool is_ambiguous = false;
  /// Whether the delivery address equals the From address.
  bool was_delivered_to_sender = false;
};

/// Returns the entries of all fields that have one of `names`, up to about `kMaxAddresses`.
std::vector<AddressEntry> parse_address_fields(std::span<const Field> fields,
                                               std::initializer_list<std::string_view> names);

/// `limits` are those that the message exceeded in parsing.
SenderHeader parse_sender_header(std::span<const Field> fields, ExceededLimits limits);
SenderHeader parse_sender_header(std::string_view message);

}  // namespace chaff::mail
