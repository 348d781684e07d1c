#pragma once

#include <span>
#include <string>

#include "apps/options/option.hpp"

namespace chaff::docgen {

/// Return completion scripts for `program`, which has either its own options or `commands`.
std::string generate_bash_completion(const options::Usage& program,
                                     std::span<const options::Usage> commands);
std::string generate_zsh_completion(const options::Usage& program,
                                    std::span<const options::Usage> commands);

}  // namespace chaff::docgen
