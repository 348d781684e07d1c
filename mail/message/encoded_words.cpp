#include "mail/message/encoded_words.hpp"

#include <optional>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "mail/message/charset.hpp"
#include "mail/message/transfer_encoding.hpp"

namespace chaff::mail {
namespace {

using ascii::npos;

// Each encoded word may require its own charset lookup.
constexpr std::size_t kEncodedWordCost = 3000;

struct EncodedWord {
  std::string_view charset;
  char encoding;
  std::string_view payload;
  std::size_t size;
};

// `text` starts with "=?".
std::optional<EncodedWord> parse_encoded_word(std::string_view text) {
  const std::size_t charset_end = text.find('?', 2);
  if (charset_end == npos || ascii::get_byte_or_nul(text, charset_end + 2) != '?')
    return std::nullopt;
  const char encoding = ascii::to_lower_char(text[charset_end + 1]);
  if (encoding != 'b' && encoding != 'q') return std::nullopt;
  const std::size_t start = charset_end + 3;
  // Mail clients accept a final word without the closing "?=".
  const std::size_t end = std::min(ascii::find(text, "?=", start), text.size());
  const std::string_view charset = text.substr(2, charset_end - 2);
  // RFC 2231 section 5 allows a language tag after the charset.
  return EncodedWord{charset.substr(0, charset.find('*')), encoding,
                     text.substr(start, end - start), std::min(end + 2, text.size())};
}

// Decodes adjacent encoded words that have the same charset.
class EncodedWordRun {
 public:
  void append_word(const EncodedWord& word, std::string& output) {
    if (!ascii::iequals(word.charset, charset_)) flush(output);
    if (word.encoding != encoding_) decode_payload();
    charset_ = word.charset;
    encoding_ = word.encoding;
    payload_ += word.payload;
  }

  void flush(std::string& output) {
    decode_payload();
    // ISO-2022-JP words each end by shifting to ASCII; two shifts in a row are an error.
    constexpr std::string_view kConsecutiveEscapes = "\x1B(B\x1B";
    std::string joined;
    std::string_view remaining = bytes_;
    for (std::size_t offset = 0; (offset = remaining.find(kConsecutiveEscapes)) != npos;
         remaining.remove_prefix(offset + 3))
      joined += remaining.substr(0, offset);
    if (!bytes_.empty()) output += to_utf8(std::move(joined.append(remaining)), charset_);
    bytes_.clear();
  }

  // Base64 that ends in an incomplete group is either unpadded or split across words.
  [[nodiscard]] bool is_unpadded_before(const EncodedWord& next_word) const {
    const bool next_completes_group = (payload_.size() + next_word.payload.size()) % 4 == 0;
    const bool is_split =
        next_completes_group && (payload_.size() % 4 != 2 || next_word.payload.ends_with('='));
    return encoding_ == 'b' && payload_.size() % 4 > 1 && !is_split;
  }

  void decode_payload() {
    if (payload_.empty()) return;
    if (encoding_ == 'q') std::ranges::replace(payload_, '_', ' ');
    bytes_ += encoding_ == 'q' ? decode_quoted_printable(payload_) : decode_base64(payload_);
    payload_.clear();
  }

 private:
  std::string_view charset_;
  char encoding_ = 0;
  std::string payload_;
  std::string bytes_;
};

}  // namespace

std::string decode_field(std::string_view value, WorkBudget& budget, std::string_view charset) {
  std::string unfolded(value);
  std::erase_if(unfolded, [](char c) { return c == '\r' || c == '\n'; });
  const bool has_raw_bytes =
      utf8::find_invalid_byte(unfolded) != npos || unfolded.contains("\x1B$");
  if (has_raw_bytes && !ascii::istarts_with(charset, "utf"))
    unfolded = to_utf8(std::move(unfolded), charset);
  std::string_view remaining = unfolded;
  std::string text;
  EncodedWordRun run;
  bool follows_encoded_word = false;
  for (std::size_t offset = remaining.find("=?"); offset != npos;
       offset = remaining.find("=?", offset)) {
    if (!budget.try_consume(kEncodedWordCost)) break;
    const auto word = parse_encoded_word(remaining.substr(offset));
    if (!word) {
      offset += 2;
      continue;
    }
    // RFC 2047 section 6.2: white space between encoded words is not displayed.
    const std::string_view gap = remaining.substr(0, offset);
    if (!follows_encoded_word || !ascii::trim(gap).empty()) {
      run.flush(text);
      text += gap;
    }
    if (run.is_unpadded_before(*word)) run.decode_payload();
    run.append_word(*word, text);
    follows_encoded_word = true;
    remaining.remove_prefix(offset + word->size);
    offset = 0;
  }
  run.flush(text);
  text += remaining;
  return text;
}

}  // namespace chaff::mail
