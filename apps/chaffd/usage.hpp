#pragma once

#include "apps/options/option.hpp"

namespace chaff::chaffd {

options::Usage get_usage();

}  // namespace chaff::chaffd
