#pragma once

#include "apps/options/option.hpp"

namespace chaff::chaff_imap {

options::Usage get_usage();

}  // namespace chaff::chaff_imap
