#pragma once

#include <string>

namespace chaff::mail {

/// Overwrites base64, uuencoded and yEnc lines with spaces, as in PGP armor or an inline file. They
/// contain no words, but would yield thousands of tokens. Lines of readable text are preserved,
/// regardless of any surrounding begin and end markers.
void blank_encoded_lines(std::string& text);

}  // namespace chaff::mail
