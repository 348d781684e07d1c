#pragma once

#include <span>
#include <string>

#include "apps/options/option.hpp"

namespace chaff::docgen {

/// Returns a roff man page for `program`, which has either its own options or `commands`.
std::string generate_man_page(const options::Usage& program,
                              std::span<const options::Usage> commands);

}  // namespace chaff::docgen
