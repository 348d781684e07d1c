#pragma once

#include <string>
#include <string_view>

#include "tokenizer/feature_collector.hpp"

namespace chaff::tokenizer {

/// Adds features for the prices and phone numbers in `text`, which word segmentation would split or
/// strip of their currency signs.
void add_number_features(std::string_view text, FeatureCollector& collector);

/// Returns `text` with the digits of all scripts and styles replaced by ASCII digits.
std::string convert_digits_to_ascii(std::string_view text);

}  // namespace chaff::tokenizer
