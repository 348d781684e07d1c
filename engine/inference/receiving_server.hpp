#pragma once

// Decides which Authentication-Results fields the receiving server wrote. Their position does not
// tell: where a server writes none, a sender's field is just where the server's would be.

#include <span>
#include <string>

#include "engine/inference/sender_history.hpp"

namespace chaff::inference {

struct Authentication {
  mail::AuthenticationState state = mail::AuthenticationState::unknown;
  /// Whether the topmost field reports a pass, but too little is known about the server to believe
  /// it or to reject it.
  bool has_unverified_pass = false;
};

/// Believes the fields whose id is one of `authserv_ids`, or a host below one. If there are no
/// `authserv_ids`, believes those that nearly all mail from the same receiver has, at the same
/// index.
Authentication check_authentication(const mail::SenderHeader& header,
                                    std::span<const std::string> authserv_ids,
                                    const SenderHistory& history);

}  // namespace chaff::inference
