#pragma once

// Stored information about addresses and Message-IDs, keyed by their 64-bit hashes.

#include <chrono>
#include <cstdint>
#include <vector>

#include "store/range_table.hpp"

namespace chaff::store {

/// The values are part of the store's format.
enum class Relation : std::uint8_t {
  none = 0,
  recipient = 1,
  false_positive_sender = 2,
  /// The user later marked mail from this address as spam, or asked to forget the address.
  revoked = 3,
  /// The user's address, which is the most frequently forged one.
  user_address = 4,
  /// A mailing list's address, or the Message-ID of a public post.
  mailing_list = 5,
  sent_message = 6,
  spam_message = 7,
  /// A display name or a form of a domain. The key is the low half of its hash, below the low half
  /// of the key of the address that owns it. It has an effect only while that address is known.
  alias = 8,
};

/// A reply is exempt from a spam verdict for this long after the original message was sent.
inline constexpr std::chrono::days kReplyWindow{60};

struct Contact {
  std::uint64_t key = 0;
  Relation relation = Relation::none;
  std::chrono::minutes timestamp{};  // Since the Unix epoch.

  [[nodiscard]] bool is_correspondent() const {
    return relation == Relation::recipient || relation == Relation::false_positive_sender;
  }
  /// Whether the user would recognize this address, so that a sender might pose as it.
  [[nodiscard]] bool is_known() const {
    return is_correspondent() || relation == Relation::user_address;
  }
  /// Whether this contact says nothing unless the store has others that are not auxiliary.
  [[nodiscard]] bool is_auxiliary() const {
    return relation == Relation::spam_message || relation == Relation::alias;
  }
  [[nodiscard]] FeatureId get_row_id() const { return static_cast<FeatureId>(key); }
  /// For an alias, returns the row id of its owner.
  [[nodiscard]] FeatureId get_owner_row_id() const { return static_cast<FeatureId>(key >> 32); }
  /// Whether this contact can change a verdict.
  [[nodiscard]] bool can_affect_verdicts() const {
    return relation != Relation::none && relation != Relation::spam_message;
  }

  /// Encodes `relation` and `timestamp` as one integer, in the stored format.
  [[nodiscard]] std::uint32_t serialize() const;
  static Contact deserialize(std::uint64_t key, std::uint32_t serialized);

  /// Converts to an entry of the contacts table: the low 32 bits of `key`, its high 32 bits, and
  /// the result of `serialize`.
  [[nodiscard]] FeatureCounts to_entry() const;
  static Contact from_entry(const FeatureCounts& entry);
  static Contact make_alias(std::uint64_t alias_key, std::uint64_t owner_key,
                            std::chrono::minutes timestamp);

  bool operator==(const Contact&) const = default;
};

RangeTable get_contacts_table(Database& database);

std::vector<Contact> read_all_contacts(Database& database);

}  // namespace chaff::store
