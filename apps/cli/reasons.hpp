#pragma once

#include <string>
#include <vector>

#include "engine/inference/explanation.hpp"
#include "mail/mailbox/item.hpp"

namespace chaff::cli {

/// Returns a few non-technical sentences that explain the verdict of `item`. They may quote words
/// from the message.
std::vector<std::string> describe_verdict_reasons(const mailbox::Item& item,
                                                  const inference::Explanation& explanation);

}  // namespace chaff::cli
