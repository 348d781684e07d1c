#pragma once

#include <cstdint>
#include <string>

namespace chaff::mailbox {

enum class MoveResult : std::uint8_t { moved, target_exists, source_missing };

/// Whether `target_path` is a copy of `source_path`, as an interrupted `move_file` leaves it.
bool is_unfinished_move(const std::string& source_path, const std::string& target_path);

/// Moves a file, possibly across file systems, without ever replacing an existing one. After an
/// interruption the complete file is at `source_path`, `target_path` or both, and repeating the
/// call completes the move. `temporary_directory` must be on the target's file system.
MoveResult move_file(const std::string& source_path, const std::string& target_path,
                     const std::string& temporary_directory);

}  // namespace chaff::mailbox
