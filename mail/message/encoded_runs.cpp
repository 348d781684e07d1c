#include "mail/message/encoded_runs.hpp"

#include <bit>
#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"

namespace chaff::mail {
namespace {

// Encoders emit full lines of at least 60 characters.
constexpr std::size_t kMinEncodedLineLength = 60;
constexpr std::size_t kUuencodedLineLength = 61;

constexpr ascii::ByteSet is_base64_char([](char c) {
  return ascii::is_alnum(c) || c == '+' || c == '/' || c == '=';
});
constexpr ascii::ByteSet is_uuencoding_char([](char c) { return c >= ' ' && c <= '`'; });

enum class LineEncoding : std::uint8_t { none, base64, uuencoding, yenc };

// Requires mixed case, because words joined by "/" or "+" are mostly in a single case.
bool is_full_base64_line(std::string_view line) {
  if (!std::ranges::all_of(line, is_base64_char)) return false;
  const auto uppercase_count =
      static_cast<std::size_t>(std::ranges::count_if(line, ascii::is_upper));
  return uppercase_count * 5 > line.size() && std::ranges::any_of(line, ascii::is_lower);
}

// The first character encodes the length. Upper-case prose has more letters and spaces than
// uuencoded data.
bool is_uuencoded(std::string_view line) {
  const auto decoded_byte_count =
      static_cast<std::size_t>((ascii::get_byte_or_nul(line, 0) - ' ') & 63);
  return line.size() == 1 + (decoded_byte_count + 2) / 3 * 4 &&
         std::ranges::all_of(line, is_uuencoding_char) &&
         (line.size() < kUuencodedLineLength ||
          std::ranges::count_if(line, [](char c) { return ascii::is_upper(c) || c == ' '; }) < 45);
}

bool is_yenc_header(std::string_view line) {
  return line.starts_with("=ybegin ") && line.contains(" line=") && line.contains(" size=");
}

// yEnc uses all byte values, so unlike text in any script it has many control characters.
bool is_yenc(std::string_view line) {
  const auto control_count = std::ranges::count_if(
      line, [](char c) { return ascii::is_ascii(c) && c < ' ' && !ascii::is_space(c); });
  return line.starts_with("=y") || control_count * 100 > std::ssize(line);
}

// The last lines of a run are shorter, and are recognized only from `previous_encoding`.
LineEncoding detect_line_encoding(std::string_view line, LineEncoding previous_encoding) {
  if (previous_encoding == LineEncoding::none && line.size() < kMinEncodedLineLength)
    return is_yenc_header(line) ? LineEncoding::yenc : LineEncoding::none;
  if (previous_encoding == LineEncoding::yenc)
    return is_yenc(line) ? previous_encoding : LineEncoding::none;
  if (is_yenc_header(line)) return LineEncoding::yenc;
  if ((previous_encoding == LineEncoding::uuencoding || line.starts_with('M')) &&
      is_uuencoded(line))
    return LineEncoding::uuencoding;
  if (line.size() >= kMinEncodedLineLength)
    return is_full_base64_line(line) ? LineEncoding::base64 : LineEncoding::none;
  const bool is_last_base64_line = previous_encoding == LineEncoding::base64 &&
                                   std::ranges::all_of(line, is_base64_char) && !line.empty() &&
                                   (line.size() % 4 == 0 || line.starts_with('='));
  return is_last_base64_line ? previous_encoding : LineEncoding::none;
}

// Returns an offset in or before the next line that may start an encoded run, or `text.size()`. A
// full encoded line spans at least one 30-byte window, which then has no spaces or no lower-case
// letters.
std::size_t find_encoded_run_candidate(std::string_view text, std::size_t offset) {
  constexpr std::size_t kWindowBytes = kMinEncodedLineLength / 2;
  constexpr std::uint64_t kWindowMask = (std::uint64_t{1} << kWindowBytes) - 1;
  for (; offset < text.size(); offset += 2 * kWindowBytes) {
    const ByteBlock block(text.substr(offset));
    const std::uint64_t space_mask =
        block.compute_mask([](ByteBlock::Vector c) { return c <= ' '; });
    const std::uint64_t lowercase_mask =
        block.compute_mask([](ByteBlock::Vector c) { return (c < ' ') | (c >= 'a'); });
    const std::uint64_t equals_mask =
        block.compute_mask([](ByteBlock::Vector c) { return c == '='; });
    const std::uint64_t yenc_mask =
        equals_mask != 0
            ? equals_mask & block.compute_mask([](ByteBlock::Vector c) { return c == 'y'; }) >> 1
            : 0;
    for (const std::size_t window_offset : {std::size_t{0}, kWindowBytes}) {
      const auto has_bit_in_window = [window_offset](std::uint64_t bits) {
        return (bits >> window_offset & kWindowMask) != 0;
      };
      if (has_bit_in_window(yenc_mask))
        return offset + window_offset +
               static_cast<std::size_t>(std::countr_zero(yenc_mask >> window_offset));
      if (!has_bit_in_window(space_mask) || !has_bit_in_window(lowercase_mask))
        return offset + window_offset;
    }
  }
  return text.size();
}

}  // namespace

void blank_encoded_lines(std::string& text) {
  for (std::size_t offset = 0; (offset = find_encoded_run_candidate(text, offset)) < text.size();) {
    std::string_view remaining = std::string_view(text).substr(text.rfind('\n', offset) + 1);
    LineEncoding encoding = LineEncoding::none;
    do {
      std::string_view line = ascii::strip_line_ending(ascii::consume_until(remaining, '\n'));
      line.remove_prefix(
          ascii::skip_while(line, 0, [](char c) { return c == '>' || ascii::is_blank(c); }));
      encoding = detect_line_encoding(line, encoding);
      if (encoding != LineEncoding::none)
        std::fill_n(text.begin() + (line.data() - text.data()), line.size(), ' ');
    } while (encoding != LineEncoding::none && !remaining.empty());
    offset = text.size() - remaining.size();
  }
}

}  // namespace chaff::mail
