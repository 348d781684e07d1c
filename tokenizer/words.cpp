#include "tokenizer/words.hpp"

#include <algorithm>
#include <array>
#include "base/common/ascii.hpp"

namespace chaff::tokenizer {

namespace {

enum ByteFlag : std::uint8_t { kNonAsciiByte = 1, kDigitByte = 2, kMarkByte = 4 };

constexpr auto kByteFlags = [] {
  std::array<std::uint8_t, 256> flags{};
  std::fill(flags.begin() + 0x80, flags.end(), kNonAsciiByte);
  std::fill_n(&flags['0'], 10, kDigitByte);
  flags['.'] = flags['\''] = kMarkByte;
  return flags;
}();

}  // namespace

void WordList::grow() {
  text_.resize(std::max(text_.size(), 2 * text_size_ + kMaxWordBytes + kPaddedBytes));
  entries_.resize(std::max(entries_.size(), 2 * word_count_ + 1));
}

void WordList::add(std::string_view folded, WordType type) {
  if (folded.empty() || folded.size() > kMaxWordBytes) return;
  unsigned combined_flags = 0;
  for (const char c : folded) combined_flags |= kByteFlags[static_cast<unsigned char>(c)];
  const WordTraits traits{type, (combined_flags & kNonAsciiByte) == 0,
                          (combined_flags & kDigitByte) != 0, (combined_flags & kMarkByte) != 0};
  folded.copy(add_entry(static_cast<std::uint32_t>(folded.size()), traits), folded.size());
}

}  // namespace chaff::tokenizer
