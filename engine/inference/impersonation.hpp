#pragma once

// Detects mail that poses as a correspondent or as the user. Ham that the user has kept settles
// each case: a name, a domain or a Reply-To address that has been learned as ham is no longer
// suspect.

#include <cstdint>
#include <optional>

#include "engine/inference/sender_history.hpp"

namespace chaff::inference {

enum class Impersonation : std::uint8_t {
  /// A known person's name or address is displayed for an address that was never seen with it.
  display_name,
  /// The domain is new, and looks like a known person's.
  similar_domain,
  /// The user's own address or domain failed authentication.
  forged_user_domain,
  /// A known address did not pass, and replies would go to a new address in another domain.
  redirected_replies,
};

/// What the sender rules have already found out about a message.
struct SenderFacts {
  mail::AuthenticationState state = mail::AuthenticationState::unknown;
  bool is_user = false;
  bool is_correspondent = false;
  bool is_shared = false;
  /// Whether the message answers one that the user sent recently.
  bool is_reply = false;
};

std::optional<Impersonation> detect_impersonation(const mail::SenderHeader& header,
                                                  const SenderFacts& facts,
                                                  const SenderHistory& history);

}  // namespace chaff::inference
