#pragma once

// Limits on server input. Exceeding one closes the connection. docs/limits.md lists them.

#include <cstddef>

#include "mail/message/limits.hpp"

namespace chaff::imap {

/// The maximum text parsed per message, plus a margin for its header and line endings.
inline constexpr std::size_t kMaxFetchedBytes = mail::kMaxTextBytes + (std::size_t{2} << 20);
inline constexpr std::size_t kMaxResponseBytes = std::size_t{16} << 20;
inline constexpr std::size_t kMaxValues = 50'000;
inline constexpr std::size_t kMaxLiterals = 100;
inline constexpr std::size_t kMaxNestingDepth = 100;
inline constexpr std::size_t kMaxFolders = 10'000;
inline constexpr std::size_t kMaxNameBytes = 2000;
/// Total over all folders of an account.
inline constexpr std::size_t kMaxMessages = 5'000'000;
/// Per command, in addition to the responses that the command requests.
inline constexpr std::size_t kMaxUnsolicitedResponses = 500'000;

}  // namespace chaff::imap
