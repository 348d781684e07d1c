#pragma once

// Decides a sender's standing, regardless of the message's text. From can be forged, so there is no
// protection if the address is ambiguous, is the user's, or has failed authentication.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/inference/impersonation.hpp"
#include "engine/inference/receiving_server.hpp"
#include "engine/inference/sender_lists.hpp"

namespace chaff::inference {

enum class Standing : std::uint8_t {
  blocked,
  allowed,
  impersonation,
  /// Many people send through this address.
  shared,
  correspondent,
  reply,
  /// This and the following standings leave the verdict to the score.
  stranger,
  /// The user has marked mail from this address as spam.
  revoked,
  user_address,
  /// The address would be protected, but it failed authentication.
  unauthenticated,
  /// From has no address, or several.
  ambiguous,
};

struct SenderAssessment {
  Standing standing = Standing::stranger;
  /// Set for `Standing::impersonation`.
  std::optional<Impersonation> impersonation;
  Authentication authentication;
  /// Whether the address is stored as a correspondent, whatever its standing.
  bool is_correspondent = false;

  /// A correspondent's mail is never spam, unless its authentication failed.
  [[nodiscard]] bool is_spam_excluded() const {
    return is_correspondent && authentication.state != mail::AuthenticationState::failed;
  }
};

struct SenderOptions {
  SenderLists lists;
  std::vector<std::string> authserv_ids;  // In lower case.
};

/// `user_address` is the recipient for whom the message is classified; empty if unknown.
SenderAssessment assess_sender(const mail::SenderHeader& header, const SenderOptions& options,
                               const SenderHistory& history, std::string_view user_address = {});

}  // namespace chaff::inference
