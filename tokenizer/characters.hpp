#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/common/endian.hpp"

// The character properties that word segmentation needs. Each is looked up in ICU once, and cached.
namespace chaff::tokenizer {

/// A simplified form of a character's Word_Break property (UAX 29).
enum class CharacterClass : std::uint8_t {
  /// The character has not been looked up yet.
  unknown,
  /// Segmentation is delegated to ICU: a combining mark, a Thai letter, a regional indicator.
  other,
  ignorable,
  /// The voicing marks that turn "か" into "が", when encoded as separate code points.
  voicing_mark,
  letter,
  digit,
  underscore,
  /// A dot or an apostrophe, which is part of a word only between two letters or two digits.
  mid_word,
  /// A comma or a semicolon, which is part of a word only between two digits.
  mid_number,
  /// This class, and every class declared after it, terminates a word.
  separator,
  emoji,
  undecodable,
  han,
  hiragana,
  katakana,
  hangul,
};

struct CharacterInfo {
  enum Trait : std::uint8_t {
    is_letter_or_digit = 1,
    is_upper = 2,
    is_lower = 4,
    needs_folding = 8,
    is_pictographic = 16,
    is_regional_indicator = 32,
    is_decorative_letter = 64,
  };

  /// Writes the folded character to `output` as UTF-8, zero-padded to four bytes.
  void write(char* output) const {
    const std::uint32_t bytes = to_little_endian(folded);
    std::memcpy(output, &bytes, sizeof bytes);
  }

  std::uint32_t folded = 0;  // UTF-8, little-endian. Not set for the class `other`.
  std::uint8_t size = 0;     // The length of `folded` in bytes.
  CharacterClass character_class{};
  std::uint8_t traits = 0;
  std::uint8_t script = 0;  // The `UScriptCode` of a letter.
};

CharacterInfo compute_character_info(char32_t code_point);

inline CharacterInfo get_character_info(char32_t code_point) {
  // The CJK Unified Ideographs block is too large to cache, and its characters all have the same
  // properties.
  if (code_point >= 0x4E00 && code_point <= 0x9FA5) {
    return {0x8080E0 | code_point >> 12 | (code_point >> 6 & 0x3F) << 8 | (code_point & 0x3F) << 16,
            3, CharacterClass::han, CharacterInfo::is_letter_or_digit};
  }
  // Racing threads write the same value. Only the pages that are accessed use memory.
  static std::array<std::atomic<std::uint64_t>, 0x20000> cache;
  if (code_point >= cache.size()) return compute_character_info(code_point);
  std::uint64_t bits = cache[code_point].load(std::memory_order_relaxed);
  if (bits == 0) {
    bits = std::bit_cast<std::uint64_t>(compute_character_info(code_point));
    cache[code_point].store(bits, std::memory_order_relaxed);
  }
  return std::bit_cast<CharacterInfo>(bits);
}

/// Returns the ASCII letter for a decorative Latin letter that NFKC does not normalize: a small
/// capital, or a negative circled or squared letter. Returns the ASCII digit for a circled digit,
/// and 0 for any other `code_point`.
char32_t to_plain_letter(char32_t code_point);

/// Returns the first character of the canonical decomposition of `letter`.
char32_t get_base_letter(char32_t letter);

/// Returns the composition of `kana` and a voicing `mark`, or 0 if there is none.
char32_t compose_voiced_kana(char32_t kana, char32_t mark);

/// Applies NFKC with case folding to `text`, without segmenting it.
std::string fold_text(std::string_view text);

}  // namespace chaff::tokenizer
