#pragma once

// Combines authentication results into one state. A sender can write these fields too, so a pass
// counts only in those of the receiving server.

#include <cstdint>
#include <span>
#include <string_view>

#include "mail/message/authentication.hpp"

namespace chaff::mail {

enum class AuthenticationState : std::uint8_t { unknown, passed, failed };

std::string_view to_string(AuthenticationState state);

/// Returns the state if `server_reports`, top first, are those that bear the receiving server's id.
/// If it is empty, no pass is believed and any failure is.
AuthenticationState get_verified_state(const AuthenticationFields& fields,
                                       std::span<const AuthenticationReport> server_reports);

/// Returns the state if the topmost report is the receiving server's. A sender can forge a result
/// of `passed`.
AuthenticationState get_reported_state(const AuthenticationFields& fields);

}  // namespace chaff::mail
