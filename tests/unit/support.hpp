#pragma once

#include <doctest/doctest.h>

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "base/io/input.hpp"

namespace chaff::test {

std::string read_file(const std::string& path);
std::string convert_to_crlf(std::string_view text);

/// Returns the texts of the features of `message` that have the given `kind`, each followed by a
/// space.
std::string join_feature_texts(std::string_view message, std::string_view kind);

/// Returns the normalized words of `text`, each followed by a space.
std::string extract_words(std::string_view text);

/// Returns one byte per read, so that every token is split across reads.
class SingleByteStream : public ByteStream {
 public:
  explicit SingleByteStream(std::string_view bytes) : remaining_(bytes) {}
  std::size_t read(char* buffer, std::size_t /*size*/) override {
    const std::size_t byte_count = remaining_.copy(buffer, 1);
    remaining_.remove_prefix(byte_count);
    return byte_count;
  }
  [[nodiscard]] std::uint64_t get_file_position() const override { return 0; }

 private:
  std::string_view remaining_;
};

/// Returns the directory of the public corpus `name`, or an empty string if it does not exist.
std::string find_corpus_directory(std::string_view name);
std::vector<std::string> list_corpus_files(std::string_view name);

}  // namespace chaff::test
