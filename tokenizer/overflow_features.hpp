#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "mail/message/mime.hpp"
#include "tokenizer/feature_collector.hpp"

// Padding can push the spam payload beyond the body's word limit. The remaining text is therefore
// tokenized too, into words only, and is used only to search for a contiguous run with a high spam
// score.
namespace chaff::tokenizer {

struct OverflowText {
  std::string_view text;
  /// Text detected as hidden is searched too, since a sender may craft visible text that is
  /// detected as hidden.
  bool is_hidden = false;
};

/// Appends `Group::overflow` to `features`, which must be otherwise complete, and sets
/// `features.has_unread_text` if any text of `message` was not tokenized.
void add_overflow_features(std::span<const OverflowText> texts, mail::Message& message,
                           Features& features, std::vector<FeatureName>* feature_names);

}  // namespace chaff::tokenizer
