#include "mail/document/zip.hpp"

#include <zlib.h>

#include <algorithm>

namespace chaff::mail {
namespace {

constexpr std::size_t kEndRecordBytes = 22;
constexpr std::size_t kDirectoryHeaderBytes = 46;
constexpr std::size_t kLocalHeaderBytes = 30;

std::string_view skip_bytes(std::string_view bytes, std::size_t count) {
  return bytes.substr(std::min(count, bytes.size()));
}

// Reads a little-endian integer of `size` bytes. Bytes beyond the end of `record` read as zero.
std::size_t read_zip_integer(std::string_view record, std::size_t offset, std::size_t size) {
  std::size_t value = 0;
  unsigned shift = 0;
  for (const char byte : skip_bytes(record, offset).substr(0, size)) {
    value |= std::size_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  return value;
}

ZipEntry parse_directory_header(std::string_view header, std::string_view archive) {
  const bool is_encrypted = (read_zip_integer(header, 8, 2) & 1) != 0;
  const std::size_t method = read_zip_integer(header, 10, 2);
  const std::size_t stored_size = read_zip_integer(header, 20, 4);
  const std::string_view local_header = skip_bytes(archive, read_zip_integer(header, 42, 4));
  const std::size_t data_offset = kLocalHeaderBytes + read_zip_integer(local_header, 26, 2) +
                                  read_zip_integer(local_header, 28, 2);
  ZipEntry entry{.name = header.substr(kDirectoryHeaderBytes, read_zip_integer(header, 28, 2)),
                 .is_deflated = method == Z_DEFLATED};
  if (!is_encrypted && (method == 0 || entry.is_deflated))
    entry.data = skip_bytes(local_header, data_offset).substr(0, stored_size);
  return entry;
}

}  // namespace

std::vector<ZipEntry> list_zip_entries(std::string_view archive) {
  // The end record is followed only by a comment of up to 65,535 bytes.
  const std::string_view tail =
      archive.substr(archive.size() - std::min(archive.size(), kEndRecordBytes + 0xffff));
  const std::string_view end_record = skip_bytes(tail, tail.rfind("PK\5\6"));
  const std::size_t entry_count = read_zip_integer(end_record, 10, 2);
  std::string_view directory = skip_bytes(archive, read_zip_integer(end_record, 16, 4));
  std::vector<ZipEntry> entries;
  while (entries.size() < entry_count && directory.size() >= kDirectoryHeaderBytes &&
         directory.starts_with("PK\1\2")) {
    entries.push_back(parse_directory_header(directory, archive));
    const std::size_t variable_size = read_zip_integer(directory, 28, 2) +
                                      read_zip_integer(directory, 30, 2) +
                                      read_zip_integer(directory, 32, 2);
    directory = skip_bytes(directory, kDirectoryHeaderBytes + variable_size);
  }
  return entries;
}

ZipContent read_zip_entry(const ZipEntry& entry, std::size_t max_bytes) {
  if (entry.data.empty()) return {};
  if (!entry.is_deflated)
    return {std::string(entry.data.substr(0, max_bytes)), entry.data.size() <= max_bytes};
  ZipContent content;
  content.bytes.resize_and_overwrite(max_bytes, [&](char* buffer, std::size_t) -> std::size_t {
    z_stream stream{};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) return 0;
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(entry.data.data()));
    // Empty blocks produce no output, so the input needs a bound of its own.
    stream.avail_in = static_cast<uInt>(std::min(entry.data.size(), max_bytes));
    stream.next_out = reinterpret_cast<Bytef*>(buffer);
    stream.avail_out = static_cast<uInt>(max_bytes);
    content.is_complete = inflate(&stream, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&stream);
    return max_bytes - stream.avail_out;
  });
  return content;
}

}  // namespace chaff::mail
