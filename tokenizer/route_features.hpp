#pragma once

#include <string_view>

#include "tokenizer/feature_collector.hpp"

namespace chaff::tokenizer {

/// Adds the hosts, networks and word pairs of one Received field. No feature depends on the hop's
/// index or on the hop count, because a milter receives one Received field fewer than a mailbox
/// stores.
void add_route_features(std::string_view received, FeatureCollector& collector);

}  // namespace chaff::tokenizer
