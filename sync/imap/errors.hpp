#pragma once

#include "base/common/error.hpp"

namespace chaff::imap {

/// The connection is unusable. Reconnecting may succeed.
class ConnectionError : public Error {
 public:
  explicit ConnectionError(const std::string& message) : Error(ErrorKind::temporary, message) {}
};

/// The server could not be authenticated. No credentials have been sent to it.
class UntrustedServerError : public Error {
 public:
  explicit UntrustedServerError(const std::string& message) : Error(ErrorKind::protocol, message) {}
};

/// The login failed permanently. Retrying could get the account locked.
class AuthenticationError : public Error {
 public:
  explicit AuthenticationError(const std::string& message)
      : Error(ErrorKind::permission_denied, message) {}
};

/// The server rejected one command. The connection is still usable.
class CommandRejectedError : public Error {
 public:
  explicit CommandRejectedError(const std::string& message)
      : Error(ErrorKind::unavailable, message) {}
};

/// Shutdown was requested during a wait for the server.
class CancelledError : public std::exception {};

}  // namespace chaff::imap
