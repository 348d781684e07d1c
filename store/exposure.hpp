#pragma once

#include <optional>
#include <string>

namespace chaff::store {

/// Returns a warning if every account may read the store at `path`, unless it is an export or
/// cannot be opened.
std::optional<std::string> describe_exposure(const std::string& path);

}  // namespace chaff::store
