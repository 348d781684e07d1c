#pragma once

// Coarse patterns, which recur across messages even when the exact text does not.

#include <cstddef>
#include <string>
#include <string_view>

#include "tokenizer/feature_collector.hpp"

namespace chaff::tokenizer {

/// Adds the shape of the start of a field's `value`, with each run of one character class
/// collapsed: "Re: 30 apples" gives "Aa: 9 a".
void add_value_shape(const FeatureKind& kind, const FeatureKind& field_kind, std::string_view value,
                     FeatureCollector& collector);

/// Adds `word` with each digit replaced by "9" and each run of other characters by "a": "150ppm"
/// gives "999a".
void add_number_shape(const FeatureKind& kind, const Word& word, FeatureCollector& collector);

/// Returns `identifier` with each letter and digit replaced by "x". The lengths and punctuation
/// identify the program that generated it.
std::string to_identifier_pattern(std::string_view identifier);

/// Returns the bucket that contains `count`, such as "16-23". There are two buckets per power of
/// two.
std::string format_size_bucket(std::size_t count);

}  // namespace chaff::tokenizer
