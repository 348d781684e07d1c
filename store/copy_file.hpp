#pragma once

// Safe replacement of the output file of a backup or an export.

#include <cstdint>
#include <functional>
#include <string>

namespace chaff::store {

enum class CopyKind : std::uint8_t { backup, exported };

/// Throws unless `path` is missing, empty or an earlier copy of the same `kind`.
void require_replaceable(const std::string& path, CopyKind kind);

/// `write` receives the path of an empty private file, which replaces `path` unless it throws.
void write_atomically(const std::string& path,
                      const std::function<void(const std::string&)>& write);

}  // namespace chaff::store
