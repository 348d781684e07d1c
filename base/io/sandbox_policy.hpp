#pragma once

#include <string>

namespace chaff {

// These restrict the calling process irreversibly. They allocate no memory and take no locks, so
// they are safe between vfork and execve. Each returns whether it succeeded.

/// Drops root and all capabilities, and prevents execve from granting any.
bool drop_privileges();

/// Permits only reading and executing the system's files, `program_path` and `library_directory`.
/// Succeeds with no effect if Landlock is unavailable.
bool restrict_file_access(const std::string& program_path, const std::string& library_directory);

/// Permits only the system calls that loading a program, reading files and computing require.
/// Succeeds with no effect on an unsupported architecture, or a kernel without seccomp.
bool restrict_system_calls();

}  // namespace chaff
