#pragma once

#include <functional>
#include <string_view>

#include "base/io/input.hpp"
#include "engine/inference/classification_result.hpp"
#include "mail/message/header_edit.hpp"

namespace chaff::inference {

/// Calls `classify_callback` on the message at the start of `input`. If the callback throws,
/// returns `unsure` with the error as the reason. Throws only on a read error.
ClassificationResult classify_or_unsure(
    Input& input, const std::function<ClassificationResult(std::string_view)>& classify_callback);

/// Copies `input` to standard output, applying `edit` to its header. Throws on an I/O error.
void deliver_message(Input& input, const mail::HeaderEdit& edit);

}  // namespace chaff::inference
