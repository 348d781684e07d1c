#include "mail/message/transfer_encoding.hpp"

#include <array>
#include <cstdint>

#include "base/common/ascii.hpp"

namespace chaff::mail {
namespace {

constexpr std::uint8_t kNotBase64 = 64;

constexpr auto kBase64Values = [] {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::uint8_t, 256> values{};
  values.fill(kNotBase64);
  for (std::size_t i = 0; i < kAlphabet.size(); ++i) {
    values[static_cast<unsigned char>(kAlphabet[i])] = static_cast<std::uint8_t>(i);
  }
  return values;
}();

unsigned decode_base64_char(char c) { return kBase64Values[static_cast<unsigned char>(c)]; }

// Whether the text after the padding is a footer appended by a mailing list, not another base64
// chunk.
bool is_list_footer(std::string_view remaining) {
  constexpr std::size_t kLookaheadBytes = 256;
  remaining = remaining.substr(0, kLookaheadBytes);
  if (ascii::get_byte_or_nul(remaining, 1) != '\n' && ascii::get_byte_or_nul(remaining, 1) != '\r')
    return false;
  const std::string_view line =
      ascii::trim(ascii::get_first_line(ascii::trim(remaining.substr(1))));
  return std::ranges::any_of(
      line, [](char c) { return c != '=' && decode_base64_char(c) == kNotBase64; });
}

// Assembles 6-bit groups into bytes.
class SextetWriter {
 public:
  explicit SextetWriter(char* output) : output_(output) {}

  void add_sextet(unsigned sextet) {
    bits_ = (bits_ << 6) | sextet;
    bit_count_ += 6;
    if (bit_count_ < 8) return;
    bit_count_ -= 8;
    *output_++ = static_cast<char>(bits_ >> bit_count_);
  }

  void add_four_sextets(unsigned bits) {
    *output_++ = static_cast<char>(bits >> 16);
    *output_++ = static_cast<char>(bits >> 8);
    *output_++ = static_cast<char>(bits);
  }

  void end_group() { bit_count_ = 0; }
  [[nodiscard]] bool is_at_group_boundary() const { return bit_count_ == 0; }
  [[nodiscard]] const char* end() const { return output_; }

 private:
  char* output_;
  unsigned bits_ = 0;
  unsigned bit_count_ = 0;
};

// Copies `text`, decoding each `escape_char` that is followed by two hex digits. For any other,
// calls `unescape`, which returns the number of bytes that it consumed after `escape_char`.
template <typename Unescape>
std::string replace_escapes(std::string_view text, char escape_char, Unescape unescape) {
  std::string decoded;
  decoded.reserve(text.size());
  for (std::size_t offset = text.find(escape_char); offset != ascii::npos;
       offset = text.find(escape_char)) {
    decoded += text.substr(0, offset);
    text.remove_prefix(offset + 1);
    if (const auto byte = ascii::parse_hex_byte(text)) {
      decoded += *byte;
      text.remove_prefix(2);
    } else {
      text.remove_prefix(unescape(text, decoded));
    }
  }
  decoded += text;
  return decoded;
}

}  // namespace

std::string decode_base64(std::string_view encoded) {
  std::string decoded(encoded.size() / 4 * 3 + 3, '\0');
  SextetWriter writer(decoded.data());
  for (std::size_t offset = 0; offset < encoded.size(); ++offset) {
    for (; writer.is_at_group_boundary() && offset + 4 < encoded.size(); offset += 4) {
      const unsigned a = decode_base64_char(encoded[offset]);
      const unsigned b = decode_base64_char(encoded[offset + 1]);
      const unsigned c = decode_base64_char(encoded[offset + 2]);
      const unsigned d = decode_base64_char(encoded[offset + 3]);
      if ((a | b | c | d) >= kNotBase64) break;
      writer.add_four_sextets((a << 18) | (b << 12) | (c << 6) | d);
    }
    if (const unsigned value = decode_base64_char(encoded[offset]); value != kNotBase64) {
      writer.add_sextet(value);
    } else if (encoded[offset] == '=') {
      writer.end_group();
      if (is_list_footer(encoded.substr(offset))) break;
    }
  }
  decoded.resize(static_cast<std::size_t>(writer.end() - decoded.data()));
  return decoded;
}

std::string decode_quoted_printable(std::string_view encoded) {
  return replace_escapes(encoded, '=', [](std::string_view remaining, std::string& decoded) {
    // RFC 2045 section 6.7: gateways may pad a soft line break with blanks.
    const std::size_t end =
        ascii::skip_while(remaining, 0, [](char c) { return ascii::is_blank(c) || c == '\r'; });
    if (end == remaining.size()) return end;
    if (remaining[end] == '\n') return end + 1;
    decoded += '=';
    return std::size_t{0};
  });
}

std::string decode_percent(std::string_view encoded) {
  return replace_escapes(encoded, '%', [](std::string_view, std::string& decoded) {
    decoded += '%';
    return std::size_t{0};
  });
}

std::string decode_uuencoding(std::string_view encoded) {
  const auto decode_char = [](char c) { return static_cast<unsigned>(c - ' ') & 63U; };
  while (!encoded.empty() && !ascii::consume_until(encoded, '\n').starts_with("begin ")) {
  }
  std::string decoded;
  while (!encoded.empty()) {
    const std::string_view line = ascii::strip_line_ending(ascii::consume_until(encoded, '\n'));
    if (line == "end") break;
    if (line.empty()) continue;
    std::string bytes(line.size(), '\0');
    SextetWriter writer(bytes.data());
    for (const char c : line.substr(1)) writer.add_sextet(decode_char(c));
    decoded.append(bytes, 0, decode_char(line[0]));
  }
  return decoded;
}

}  // namespace chaff::mail
