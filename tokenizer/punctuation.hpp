#pragma once

#include <string_view>

#include "tokenizer/feature_collector.hpp"

namespace chaff::tokenizer {

/// Adds each run of punctuation and symbols in `text`, truncated to three characters: "!!!", "$",
/// "★".
void add_punctuation_features(const FeatureKind& kind, std::string_view text,
                              FeatureCollector& collector);

}  // namespace chaff::tokenizer
