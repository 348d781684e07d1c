#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

#include "base/types/features.hpp"

namespace chaff::training {

/// Buffers the features of parsed messages until the store is locked for training, so that other
/// writers do not wait for the parsing. Spills to a temporary file above a few megabytes.
class FeatureSpool {
 public:
  struct FileRange {
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };

  FileRange append(const Features& features);
  /// The returned reference is valid until the next call.
  const Features& read(FileRange range);

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::uint64_t file_bytes_ = 0;
  std::string write_buffer_;  // Bytes from offset `file_bytes_` onward.
  std::string read_buffer_;
  Features features_;
};

}  // namespace chaff::training
