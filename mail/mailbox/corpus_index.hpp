#pragma once

#include <functional>
#include <string>

#include "base/types/label.hpp"

namespace chaff::mailbox {

/// Calls `visitor` for each line of a TREC-style list of "spam PATH" and "ham PATH". Relative paths
/// are resolved against the directory of `list_path`. A malformed line throws before the first
/// call.
void for_each_listed_file(const std::string& list_path,
                          const std::function<void(Label, const std::string& path)>& visitor);

}  // namespace chaff::mailbox
