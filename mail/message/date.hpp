#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "mail/message/header.hpp"

namespace chaff::mail {

/// Returns the arrival time in Unix seconds, accurate to one day, from the newest Received field or
/// else from the Date field.
std::optional<std::int64_t> parse_arrival_time(std::span<const Field> fields);

}  // namespace chaff::mail
