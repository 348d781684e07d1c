#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tokenizer/characters.hpp"
#include "tokenizer/text_hash.hpp"

namespace chaff::tokenizer {

/// Longer runs are keys, hashes and encoded data, which do not recur.
inline constexpr std::size_t kMaxWordBytes = 60;

enum class WordType : std::uint8_t {
  plain,
  uppercase,           // Two or more upper-case letters and no lower-case letter.
  mixed_script,        // Confusable letters of another script were replaced.
  separated,           // Spaces or punctuation between the letters were removed.
  substituted_digits,  // Digits were replaced by letters. Follows the word as it was written.
  added_marks,         // Marks that do not belong on Latin letters were removed.
  emoji,
  undecodable,  // Represents bytes that are invalid in their charset.
};

constexpr WordType classify_letter_case(int uppercase_count, bool has_lowercase) {
  return uppercase_count >= 2 && !has_lowercase ? WordType::uppercase : WordType::plain;
}

struct WordTraits {
  WordType type = WordType::plain;
  bool is_ascii = true;
  bool has_digit = false;  // ASCII digits only.
  bool has_mark = false;   // A dot or an apostrophe.
  bool operator==(const WordTraits&) const = default;
};

struct Word : WordTraits {
  std::string_view text;  // Folded. `kPaddedBytes` bytes from its start are readable.

  [[nodiscard]] std::uint64_t compute_hash() const { return hash_padded_text(text); }
};

/// A list of words that owns their text.
class WordList {
 public:
  void clear() { text_size_ = word_count_ = 0; }
  /// Ignores a word that is empty or longer than `kMaxWordBytes`.
  void add(std::string_view folded, WordType type);
  /// A faster `add` for a word of two Chinese or Japanese characters.
  void add_bigram(CharacterInfo first, CharacterInfo second) {
    char* text = add_entry(first.size + second.size, {.is_ascii = false});
    first.write(text);
    second.write(text + first.size);
  }

  void set_type(std::size_t index, WordType type) { entries_[index].traits.type = type; }

  [[nodiscard]] std::size_t size() const { return word_count_; }

  Word operator[](std::size_t index) const {
    const Entry& entry = entries_[index];
    return {entry.traits, {text_.data() + entry.start, entry.size}};
  }

 private:
  struct Entry {
    std::uint32_t start;
    std::uint32_t size;
    WordTraits traits;
  };

  // Returns the buffer to which the caller must write the entry's text.
  char* add_entry(std::uint32_t size, WordTraits traits) {
    if (text_.size() < text_size_ + size + kPaddedBytes || word_count_ == entries_.size())
        [[unlikely]]
      grow();
    entries_[word_count_++] = {static_cast<std::uint32_t>(text_size_), size, traits};
    return &text_[std::exchange(text_size_, text_size_ + size)];
  }

  void grow();

  std::string text_;
  std::size_t text_size_ = 0;  // Bytes of `text_` in use.
  std::vector<Entry> entries_;
  std::size_t word_count_ = 0;  // Elements of `entries_` in use.
};

}  // namespace chaff::tokenizer
