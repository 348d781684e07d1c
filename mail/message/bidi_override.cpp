#include "mail/message/bidi_override.hpp"

#include <unicode/uchar.h>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"

namespace chaff::mail {
namespace {

bool is_right_to_left(UChar32 code_point) {
  const UCharDirection direction = u_charDirection(code_point);
  return u_isalpha(code_point) != 0 &&
         (direction == U_RIGHT_TO_LEFT || direction == U_RIGHT_TO_LEFT_ARABIC);
}

// Returns the end of the run that starts at `offset`, and whether the run should be reversed.
std::pair<std::size_t, bool> scan_override_run(std::string_view text, std::size_t offset) {
  bool should_reverse = true;
  while (offset < text.size() && text[offset] != '\n' &&
         !text.substr(offset).starts_with(kPopDirectionalFormatting)) {
    const UChar32 code_point = utf8::decode_code_point(text, offset);
    should_reverse = should_reverse && (code_point < 0x590 || !is_right_to_left(code_point));
  }
  return {offset, should_reverse};
}

}  // namespace

void apply_bidi_overrides(std::string& text) {
  // Searches for the last byte of U+202E, which is the rarest of the three.
  for (std::size_t offset = 2;
       (offset = text.find(kRightToLeftOverride.back(), offset)) != ascii::npos;) {
    if (text.compare(++offset - kRightToLeftOverride.size(), kRightToLeftOverride.size(),
                     kRightToLeftOverride) != 0)
      continue;
    const auto [end, should_reverse] = scan_override_run(text, offset);
    if (should_reverse) {
      // Each character's bytes are reversed twice, which restores their order. Combining marks stay
      // with their base character.
      for (std::size_t next_offset = offset; next_offset < end;) {
        const std::size_t start = next_offset;
        utf8::decode_code_point(text, next_offset);
        for (std::size_t lookahead_offset = next_offset;
             lookahead_offset < end &&
             u_getCombiningClass(utf8::decode_code_point(text, lookahead_offset)) != 0;)
          next_offset = lookahead_offset;
        std::reverse(text.data() + start, text.data() + next_offset);
      }
      std::reverse(text.data() + offset, text.data() + end);
    }
    offset = end;
  }
}

}  // namespace chaff::mail
