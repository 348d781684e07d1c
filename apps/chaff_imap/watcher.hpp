#pragma once

#include <span>
#include <string>

namespace chaff::chaff_imap {

/// Entry point of chaff-imap: connects, runs sync cycles, and reconnects after a failure.
int run_chaff_imap(std::span<const std::string> raw_arguments);

}  // namespace chaff::chaff_imap
