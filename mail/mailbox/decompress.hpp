#pragma once

#include <string>

#include "base/io/input.hpp"

namespace chaff::mailbox {

enum class Compression : unsigned char { gzip_or_zlib, zstd };

/// Returns a stream that decompresses `compressed` on demand. Invalid data throws an `Error` whose
/// message starts with `name`.
Input decompress_input(Input compressed, Compression compression, const std::string& name);

/// Opens `path`, and decompresses it on demand if it is in gzip or zstd format. Memory use is
/// independent of the decompressed size. Other archive formats throw an `Error` that names the
/// format.
Input open_decompressed(const std::string& path);

}  // namespace chaff::mailbox
