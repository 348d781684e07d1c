#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/feature_collector.hpp"

namespace chaff::tokenizer {

/// Adds the standard model's features for `subject` and the visible `texts`. Returns the text
/// beyond the word limit, which was not tokenized.
std::vector<std::string_view> add_body_features(std::string_view subject,
                                                std::span<const std::string> texts,
                                                FeatureCollector& collector);

/// Adds the words of text that is hidden from the recipient.
void add_hidden_words(std::span<const std::string> texts, FeatureCollector& collector);

/// Adds every word of `text` and no derived features, for the textbook model.
void add_plain_words(std::string_view text, FeatureCollector& collector);

}  // namespace chaff::tokenizer
