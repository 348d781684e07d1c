#pragma once

// Serialization of integers in blobs. They are little-endian on every machine, so that a store is
// portable.

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/common/endian.hpp"

namespace chaff::store {

template <typename Integer>
void append_integers(std::string& bytes, std::span<const Integer> values) {
  std::size_t offset = bytes.size();
  bytes.resize(offset + values.size_bytes());
  char* output = bytes.data();
  for (const Integer value : values) {
    const Integer little_endian_value = to_little_endian(value);
    std::memcpy(output + offset, &little_endian_value, sizeof little_endian_value);
    offset += sizeof little_endian_value;
  }
}

template <typename Integer>
void append_integer(std::string& bytes, Integer value) {
  append_integers<Integer>(bytes, {&value, 1});
}

template <typename Integer>
void load_integers(std::string_view bytes, std::vector<Integer>& values) {
  values.resize(bytes.size() / sizeof(Integer));
  const char* cursor = bytes.data();
  for (Integer& value : values) {
    value = load_integer<Integer>(cursor);
    cursor += sizeof(Integer);
  }
}

/// Reads a blob's integers sequentially. Reading past the end returns 0.
class BlobReader {
 public:
  explicit BlobReader(std::string_view bytes) : remaining_(bytes) {}

  template <typename Integer>
  Integer read_integer() {
    const Integer value =
        remaining_.size() >= sizeof(Integer) ? load_integer<Integer>(remaining_.data()) : Integer{};
    remaining_.remove_prefix(std::min(remaining_.size(), sizeof(Integer)));
    return value;
  }

  [[nodiscard]] bool is_at_end() const { return remaining_.empty(); }

 private:
  std::string_view remaining_;
};

}  // namespace chaff::store
