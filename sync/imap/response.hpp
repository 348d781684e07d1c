#pragma once

// Parser for server responses (RFC 9051 section 9). No I/O. It is lenient, since servers deviate
// from the grammar: it throws only when a limit is exceeded, and then `ConnectionError`.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/common/ascii.hpp"

namespace chaff::imap {

/// A view into a response's bytes.
struct Value {
  enum class Kind : std::uint8_t { atom, quoted, literal, list };

  Kind kind = Kind::atom;
  std::string_view bytes;  // Still escaped, for a quoted string.
  std::vector<Value> items;

  [[nodiscard]] bool is_atom(std::string_view atom) const {
    return kind == Kind::atom && ascii::iequals(bytes, atom);
  }
  [[nodiscard]] std::string to_string() const;
  /// Returns 0 if the value is not a number.
  template <typename Number>
  [[nodiscard]] Number to_number() const {
    return ascii::parse_number<Number>(bytes).value_or(0);
  }
};

/// Treats `values` as alternating names and values. Returns the value that follows `name`, or null.
const Value* find_value_by_name(std::span<const Value> values, std::string_view name);

struct Response {
  std::string_view tag;   // "*" if untagged; "+" for a continuation request.
  std::string_view name;  // Such as "OK" or "FETCH".
  std::uint32_t number = 0;
  /// For a status response such as "OK", `values` is the bracketed response code and `text` is the
  /// human-readable text.
  std::vector<Value> values;
  std::string_view text;

  [[nodiscard]] bool has_name(std::string_view expected_name) const {
    return ascii::iequals(name, expected_name);
  }
  [[nodiscard]] bool has_code(std::string_view code) const {
    return !values.empty() && values.front().is_atom(code);
  }
};

/// Returns the size of the first response in `bytes`, or nullopt if it is incomplete.
std::optional<std::size_t> find_response_size(std::string_view bytes);

Response parse_response(std::string_view bytes);

/// Returns `text` as an IMAP quoted string. `text` must not contain CR, LF or NUL.
std::string quote_string(std::string_view text);

}  // namespace chaff::imap
