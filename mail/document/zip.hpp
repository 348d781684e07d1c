#pragma once

// Reads a ZIP archive in memory (PKWARE's APPNOTE, section 4.3). Accepts any bytes.
//
// Known limits: no ZIP64, no encryption, and no compression method but Deflate.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace chaff::mail {

struct ZipEntry {
  std::string_view name;
  std::string_view data;  // As stored. Empty if the entry cannot be read.
  bool is_deflated = false;
};

struct ZipContent {
  std::string bytes;
  bool is_complete = false;
};

/// Returns the entries of the central directory, up to the first malformed one.
std::vector<ZipEntry> list_zip_entries(std::string_view archive);

/// Returns at most `max_bytes` of the content of `entry`, whatever size the archive declares.
ZipContent read_zip_entry(const ZipEntry& entry, std::size_t max_bytes);

}  // namespace chaff::mail
