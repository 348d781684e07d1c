#pragma once

// A message's sender, recipients and thread references. Addresses and Message-IDs are represented
// only by their hashes.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mail/message/header.hpp"
#include "mail/message/sender_header.hpp"

namespace chaff::mail {

struct Correspondence : SenderHeader {
  /// The address of `from`; 0 if it is ambiguous, or its authentication reportedly failed.
  ContactKey sender = 0;

  std::vector<ContactKey> recipients;
  /// Only for sent mail.
  std::vector<Identity> recipient_identities;
  /// The List-Post address, if the message came from a mailing list.
  ContactKey list_address = 0;
  /// Whether the header or a recipient address suggests a mailing list post.
  bool is_probable_list_post = false;
  /// A bounce, a receipt or an automatic reply.
  bool is_auto_generated = false;
  /// Resent by someone other than the author, with the original From and To.
  bool was_redirected = false;
};

enum class Direction : std::uint8_t { received, sent };

/// `sender_header` is that of `message`, if it is already parsed.
Correspondence parse_correspondence(std::string_view message, Direction direction,
                                    std::optional<SenderHeader> sender_header = std::nullopt);

/// The decoded From and Subject, for display. Both are untrusted UTF-8.
struct MessageSummary {
  std::string from;
  std::string subject;
};

MessageSummary parse_message_summary(std::string_view message);

}  // namespace chaff::mail
