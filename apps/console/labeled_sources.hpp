#pragma once

#include <span>

#include "base/formats/json.hpp"
#include "engine/pipeline/observer.hpp"
#include "engine/pipeline/source.hpp"

namespace chaff::console {

/// Reports the message counts of each of `sources` that was read by its own labels, to `observer`
/// and as the member "labeled_sources" of `json`. Warns about an export that contains no spam.
void report_labeled_sources(std::span<const pipeline::Source> sources, pipeline::Observer& observer,
                            JsonObject& json);

}  // namespace chaff::console
