#pragma once

#include <cstdint>
#include <string_view>

namespace chaff::mail {

/// Returns a hash of the author's header fields and the body of `message`. It is independent of
/// line endings, mbox quoting and fields added in transit. The values are persisted in stores and
/// must not change.
std::uint64_t compute_message_digest(std::string_view message);

}  // namespace chaff::mail
