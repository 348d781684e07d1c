#pragma once

// Lenient transfer-encoding decoders. None fails: malformed input yields the decodable portion.

#include <string>
#include <string_view>

namespace chaff::mail {

/// Skips bytes outside the base64 alphabet. Padding may be missing, or occur between chunks.
std::string decode_base64(std::string_view encoded);

/// Preserves an "=" that does not start an escape.
std::string decode_quoted_printable(std::string_view encoded);

/// Decodes the lines between "begin" and "end".
std::string decode_uuencoding(std::string_view encoded);

/// Decodes escapes such as "%41", as used in URLs and RFC 2231.
std::string decode_percent(std::string_view encoded);

}  // namespace chaff::mail
