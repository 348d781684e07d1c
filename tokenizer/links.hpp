#pragma once

#include <string>
#include <string_view>

#include "mail/message/html.hpp"
#include "tokenizer/feature_collector.hpp"

namespace chaff::tokenizer {

/// Adds the last one, two and three labels of the host of `link` and of any embedded redirect
/// target, and whether the link text names a different domain.
void add_link_features(const mail::Link& link, FeatureCollector& collector);

/// Calls `add_link_features` for each URL in plain `text` that a mail client would make clickable.
void add_links_in_text(std::string_view text, FeatureCollector& collector);

}  // namespace chaff::tokenizer
