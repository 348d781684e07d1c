#pragma once

#include <cstdint>
#include <string_view>

namespace chaff::mail {

/// The party that writes a header field, which determines how far the field is trusted.
enum class FieldOrigin : std::uint8_t {
  /// The author; relays do not modify it. These fields are hashed into the message digest.
  author,
  /// An intermediate mail server.
  relay,
  /// Final delivery, a mail store, a client or another filter. Such a field leaks the label in
  /// stored mail, and is absent or forged in incoming mail.
  delivery,
  unknown,
};

/// Compares `name` case-insensitively.
bool is_author_field(std::string_view name);

/// `name` must be in lower case.
FieldOrigin get_field_origin(std::string_view name);

}  // namespace chaff::mail
