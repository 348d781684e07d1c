#include "tokenizer/punctuation.hpp"

#include <unicode/uchar.h>

#include <bit>

#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"
#include "base/common/utf8.hpp"

namespace chaff::tokenizer {
namespace {

constexpr int kMaxPunctuationRunLength = 3;
// The CJK Unified Ideographs block, which needs no ICU lookup.
constexpr char32_t kFirstIdeograph = 0x4E00;
constexpr char32_t kLastIdeograph = 0x9FFF;

// ">" is not treated as punctuation, because the mbox format prepends it to "From " lines.
constexpr ascii::ByteSet is_ascii_non_punctuation([](char c) {
  return ascii::is_ascii(c) && (c <= ' ' || c > '~' || ascii::is_alnum(c) || c == '>');
});

// A UTF-8 lead byte approximately identifies the script. Lead bytes that start only Cyrillic
// letters or Chinese characters are excluded.
constexpr auto may_start_punctuation = [](ByteBlock::Vector c) {
  const auto is_between = [c](char first, char last) {
    return ByteBlock::is_in_range(c, static_cast<signed char>(first),
                                  static_cast<signed char>(last));
  };
  return (is_between('!', '~') &
          ~(is_between('0', '9') | is_between('A', 'Z') | is_between('a', 'z') | (c == '>'))) |
         (is_between('\xC2', '\xF4') & ~(is_between('\xD0', '\xD1') | is_between('\xE4', '\xE9')));
};

// Advances `offset` past one character, and returns whether it is punctuation or a symbol.
bool consume_punctuation(std::string_view text, std::size_t& offset) {
  if (ascii::is_ascii(text[offset])) return !is_ascii_non_punctuation(text[offset++]);
  const char32_t code_point = utf8::read_code_point(text, offset);
  if (code_point >= kFirstIdeograph && code_point <= kLastIdeograph) return false;
  return code_point != utf8::kReplacementCharacter &&
         (U_GET_GC_MASK(static_cast<UChar32>(code_point)) & (U_GC_P_MASK | U_GC_S_MASK)) != 0;
}

// Adds the punctuation run at `start`, if any, and returns the offset at which scanning stopped.
std::size_t add_punctuation_run(const FeatureKind& kind, std::string_view text, std::size_t start,
                                FeatureCollector& collector) {
  std::size_t offset = start;
  std::size_t end = start;
  for (int run_length = 0; offset < text.size() && consume_punctuation(text, offset);) {
    if (++run_length <= kMaxPunctuationRunLength) end = offset;
  }
  const std::string_view run = text.substr(start, end - start);
  const bool has_padding = start + kPaddedBytes <= text.size();
  if (!run.empty())
    collector.add(kind, has_padding ? hash_padded_text(run) : hash_text(run),
                  [run] { return run; });
  return offset;
}

}  // namespace

void add_punctuation_features(const FeatureKind& kind, std::string_view text,
                              FeatureCollector& collector) {
  for (std::size_t block_start = 0, scanned_end = 0; block_start < text.size();
       block_start += ByteBlock::kBytes) {
    std::uint64_t candidates =
        ByteBlock(text.substr(block_start)).compute_mask(may_start_punctuation);
    for (; candidates != 0; candidates &= candidates - 1) {
      const std::size_t offset =
          block_start + static_cast<std::size_t>(std::countr_zero(candidates));
      if (offset >= scanned_end) scanned_end = add_punctuation_run(kind, text, offset, collector);
    }
  }
}

}  // namespace chaff::tokenizer
