#pragma once

#include <string>

namespace chaff::chaff_imap {

/// Runs `command` in the shell, and returns the first line of its output. Error messages include
/// neither `command` nor its output.
std::string run_password_command(const std::string& command);

}  // namespace chaff::chaff_imap
