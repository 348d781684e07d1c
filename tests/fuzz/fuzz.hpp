#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

/// Defined by each fuzz target.
void fuzz_input(std::string_view bytes);

inline void assert_invariant(bool condition) {
  if (!condition) std::abort();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
