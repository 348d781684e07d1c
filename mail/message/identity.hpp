#pragma once

// What a reader takes a sender or a recipient for: an address, a display name and a domain.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mail/message/address.hpp"

namespace chaff::mail {

/// Hash of an address, a Message-ID, a name or a domain; the low 32 bits are never 0. The values
/// are persisted in stores and must not change.
using ContactKey = std::uint64_t;

/// Ignores letter case and a "+detail" suffix in `address`.
ContactKey compute_address_key(std::string_view address);
ContactKey compute_message_id_key(std::string_view message_id);
ContactKey compute_domain_key(std::string_view domain);

/// Two domains share one of these keys if they look alike, or if one letter is added, removed,
/// replaced or moved. A short name has only the first kind, since many are one letter apart.
std::vector<ContactKey> compute_similar_domain_keys(std::string_view domain);

struct Identity {
  ContactKey address = 0;
  /// Ignores case, accents, look-alike letters, word order, initials, titles and comments. 0 if
  /// there is no display name.
  ContactKey name = 0;
  /// The first two words of a longer name, as in "Ann Lee, Finance"; otherwise equal to `name`.
  ContactKey short_name = 0;
  /// An address that the display name shows, if it differs from `address`.
  ContactKey displayed_address = 0;
  /// The address without its subdomains, which change as a person moves within an organization.
  ContactKey organizational_address = 0;
  std::string domain;  // The registrable domain.
  /// Whether the name has several words or is that of the domain, unlike a first name alone.
  bool is_name_distinctive = false;
  /// As in "Example Bank <news@examplebank.com>".
  bool is_name_of_domain = false;
  /// As in "Ann Lee via Example".
  bool is_name_relayed = false;
};

/// `charset` is the message's, for a name with raw bytes that are not UTF-8.
Identity parse_identity(const AddressEntry& entry, std::string_view charset);

}  // namespace chaff::mail
