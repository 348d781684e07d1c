#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/types/features.hpp"
#include "mail/message/limits.hpp"
#include "mail/message/sender_header.hpp"
#include "tokenizer/feature_collector.hpp"

namespace chaff::tokenizer {

/// Stored with each learned message. Increment it whenever the same message would produce different
/// features.
inline constexpr int kVersion = 3;

struct TokenizedMessage {
  Features features;
  mail::ExceededLimits limits;
  bool has_attached_message = false;
  std::int64_t arrival_time = 0;  // Unix time in seconds; 0 if the header has none.
  mail::SenderHeader sender_header;
};

/// `Group::overflow` is extracted only for `classify`, since it is never learned.
enum class Purpose : std::uint8_t { classify, learn };

/// Extracts the features of a mail message. `feature_names`, if not null, receives an entry for
/// each feature.
TokenizedMessage tokenize_message(std::string_view message, ModelKind model,
                                  std::vector<FeatureName>* feature_names = nullptr,
                                  Purpose purpose = Purpose::classify);

/// Like `tokenize_message`, for a table row.
TokenizedMessage tokenize_row(std::string_view text, std::span<const Category> categories,
                              ModelKind model, std::vector<FeatureName>* feature_names = nullptr);

/// Returns the group of the values of category `column` in the textbook model.
Group get_column_group(std::string_view column);

}  // namespace chaff::tokenizer
