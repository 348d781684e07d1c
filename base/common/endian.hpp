#pragma once

#include <bit>
#include <concepts>
#include <cstring>

namespace chaff {

/// Converts between the native byte order and `Order`. The conversion is its own inverse.
template <std::endian Order, std::integral Integer>
constexpr Integer convert_byte_order(Integer value) {
  return Order == std::endian::native ? value : std::byteswap(value);
}

constexpr auto to_little_endian(std::integral auto value) {
  return convert_byte_order<std::endian::little>(value);
}

constexpr auto to_big_endian(std::integral auto value) {
  return convert_byte_order<std::endian::big>(value);
}

/// Reads an integer from `bytes`, which need not be aligned.
template <std::integral Integer, std::endian Order = std::endian::little>
Integer load_integer(const void* bytes) {
  Integer value{};
  std::memcpy(&value, bytes, sizeof value);
  return convert_byte_order<Order>(value);
}

}  // namespace chaff
