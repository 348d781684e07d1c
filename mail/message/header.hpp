#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "mail/message/limits.hpp"

namespace chaff::mail {

struct Field {
  std::string_view name;   // In its original case.
  std::string_view value;  // Trimmed, but still folded and encoded.
};

/// A message or a MIME part, split into views of its bytes.
struct Entity {
  std::vector<Field> fields;
  std::string_view body;
};

/// Returns the value of the first field named `name`, or an empty view.
std::string_view find_field(std::span<const Field> fields, std::string_view name);

/// Returns the name of the field that starts at `line`, or an empty view if there is none.
std::string_view parse_field_name(std::string_view line);

/// Whether chaff writes fields of this name.
bool is_verdict_field(std::string_view name);

/// Whether `line` separates messages in an mbox, unlike a sentence that starts with "From ".
bool is_mbox_separator(std::string_view line);

/// Returns the length of the mbox "From " line at the start of `message`, or 0.
std::size_t get_from_line_size(std::string_view message);

/// Splits `bytes` into header and body. If `bytes` does not start with a field, all of it is the
/// body.
Entity split_entity(std::string_view bytes, ExceededLimits& limits);

/// `split_entity` for a whole message, which may start with a byte order mark or a "From " line.
Entity split_message(std::string_view bytes, ExceededLimits& limits);

}  // namespace chaff::mail
