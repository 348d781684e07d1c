#pragma once

// Runs a program on untrusted input. The child process has an empty environment, no inherited
// descriptors, no capabilities, and the account "nobody" if the caller is root. On x86-64 and
// AArch64 a seccomp filter denies it sockets, signals, new processes and file writes. Where the
// kernel has Landlock, it can read only itself and the system's libraries and data.
//
// Known limit: no exit status is reported, since the kernel discards it if SIGCHLD is ignored.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace chaff {

struct SandboxLimits {
  std::chrono::steady_clock::time_point deadline;
  std::size_t max_memory_bytes = 0;  // Address space, shared libraries included.
  std::size_t max_output_bytes = 0;
};

enum class SandboxStatus : std::uint8_t {
  exited,          // Successfully or not.
  limit_exceeded,  // Killed at `deadline` or `max_output_bytes`.
  not_started,     // The program is missing, or the restrictions cannot be applied.
};

struct SandboxResult {
  SandboxStatus status = SandboxStatus::not_started;
  std::string output;
};

/// Runs `arguments[0]`, found in PATH, with `input` as its standard input, and returns its standard
/// output. Thread-safe. The child process has ended when this returns.
SandboxResult run_in_sandbox(std::span<const char* const> arguments, std::string_view input,
                             const SandboxLimits& limits);

}  // namespace chaff
