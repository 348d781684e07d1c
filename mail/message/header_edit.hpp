#pragma once

#include <functional>
#include <string_view>

#include "base/io/input.hpp"
#include "mail/message/header.hpp"

namespace chaff::mail {

/// Header fields to add to a message, and a predicate that selects the existing fields to remove.
struct HeaderEdit {
  std::vector<std::pair<std::string_view, std::string>> fields;  // Names and values.
  bool (*should_remove)(std::string_view name) = nullptr;
};

/// Copies `message` to `write` with `edit.fields` first in its header, and without the fields that
/// `edit.should_remove` selects. Preserves all other bytes, keeps an mbox "From " line first, and
/// uses the message's line ending for the new fields. Memory use is independent of the message
/// size.
void copy_with_header_edit(Input& message, const HeaderEdit& edit,
                           const std::function<void(std::string_view)>& write);

/// Copies the header at the start of `message`, omitting the fields whose names satisfy
/// `should_remove`.
void copy_filtered_header(Input& message, bool (*should_remove)(std::string_view name),
                          const std::function<void(std::string_view)>& write);

}  // namespace chaff::mail
