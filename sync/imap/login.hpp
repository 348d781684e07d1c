#pragma once

#include <string>

#include "sync/imap/session.hpp"

namespace chaff::imap {

enum class SecretKind : std::uint8_t { password, oauth_token };

/// Makes one login attempt. Throws `AuthenticationError`, or `ConnectionError` if the server
/// reports a temporary failure.
void log_in(Session& session, SecretKind kind, const std::string& secret);

}  // namespace chaff::imap
