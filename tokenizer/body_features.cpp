#include "tokenizer/body_features.hpp"

#include <bit>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "tokenizer/accents.hpp"
#include "tokenizer/numbers.hpp"
#include "tokenizer/punctuation.hpp"
#include "tokenizer/shapes.hpp"
#include "tokenizer/word_reader.hpp"

namespace chaff::tokenizer {
namespace {

constexpr std::size_t kBodyWordLimit = 800;
// Tokenizing continues past `kBodyWordLimit` while there are fewer features than this, as when the
// text starts with one word repeated.
constexpr std::size_t kMinBodyFeatures = 200;
constexpr std::size_t kMaxBodyWords = 20'000;
constexpr std::size_t kMaxHiddenWords = 200;
constexpr std::size_t kStemLetters = 5;

const FeatureKind kStemKind("stem");
const FeatureKind kUppercaseRatioKind("capitals-per-64-words");
const FeatureKind kBodyKind("body");
const FeatureKind kUppercaseKind("capitals");
const FeatureKind kEmojiKind("emoji");
const FeatureKind kTraitKind("trait");
const FeatureKind kNumberShapeKind("number-shape");
const FeatureKind kPunctuationKind("punctuation");
const FeatureKind kLengthKind("length");
const FeatureKind kHiddenKind("hidden");

// Stems by truncation to `kStemLetters`. This is approximate, but it merges the forms of a word in
// any language that inflects by suffix.
std::string_view get_stem(const Word& word) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): words are padded, so no size check.
  if (word.is_ascii) return {word.text.data(), kStemLetters};
  std::size_t end = 0;
  for (std::size_t letter_count = 0; letter_count < kStemLetters && end < word.text.size();
       ++letter_count) {
    utf8::read_code_point(word.text, end);
  }
  return word.text.substr(0, end);
}

[[gnu::always_inline]] inline void add_word(const Word& word, FeatureCollector& collector) {
  if (word.type != WordType::plain) {
    if (word.type == WordType::emoji) return collector.add(kEmojiKind, word);
    if (word.type == WordType::undecodable) return collector.add(kTraitKind, "undecodable-bytes");
    if (word.type == WordType::uppercase) collector.add(kUppercaseKind, word);
    if (word.type == WordType::mixed_script) collector.add(kTraitKind, "look-alike-letters");
    if (word.type == WordType::separated) collector.add(kTraitKind, "separated-letters");
    if (word.type == WordType::substituted_digits) collector.add(kTraitKind, "digits-for-letters");
    if (word.type == WordType::added_marks) collector.add(kTraitKind, "added-marks");
  }
  collector.add(kBodyKind, word);
  if (word.has_digit) return add_number_shape(kNumberShapeKind, word, collector);
  // A short word, such as a pair of Chinese characters, has no stem.
  if (!word.is_ascii && word.text.size() <= kStemLetters + 1) return;
  const std::string_view stem = get_stem(word);
  collector.add_if(stem.size() < word.text.size(), kStemKind, hash_padded_text(stem),
                   [stem] { return stem; });
}

// Whether the folded `word` may be in the Latin script: its first byte is ASCII, or leads a code
// point below U+0280 or in U+1000 to U+1FFF. This excludes most words of other scripts cheaply.
bool may_be_latin(const Word& word) {
  const auto lead_byte = static_cast<unsigned char>(word.text[0]);
  return lead_byte <= 0xC9 || lead_byte == 0xE1;
}

// Whether the word that ends at `end_offset` in `text` has an upper-case letter.
bool is_capitalized(std::string_view text, std::size_t end_offset) {
  const std::size_t size = std::min(end_offset, kMaxWordBytes);
  text = text.substr(end_offset - size, size);
  for (std::size_t offset = text.find_last_of(" \n") + 1; offset < text.size();) {
    if ((get_character_info(utf8::read_code_point(text, offset)).traits &
         CharacterInfo::is_upper) != 0)
      return true;
  }
  return false;
}

}  // namespace

std::vector<std::string_view> add_body_features(std::string_view subject,
                                                std::span<const std::string> texts,
                                                FeatureCollector& collector) {
  std::size_t word_count = 0;
  const auto should_continue = [&] {
    return word_count < kBodyWordLimit ||
           (collector.size() < kMinBodyFeatures && word_count < kMaxBodyWords);
  };
  std::size_t uppercase_count = 0;
  AccentDetector accent_detector;
  const auto add_text = [&](std::string_view text) {
    WordReader reader(text, collector.get_budget());
    for (Word word; should_continue() && reader.read_word(word); ++word_count) {
      add_word(word, collector);
      uppercase_count += word.type == WordType::uppercase ? 1 : 0;
      if (!word.is_ascii && may_be_latin(word))
        accent_detector.add_word(word.text, word.type != WordType::uppercase &&
                                                is_capitalized(text, reader.get_position()));
    }
    text = text.substr(0, reader.get_position());
    if (reader.has_non_ascii_digits()) {
      add_number_features(convert_digits_to_ascii(text), collector);
    } else {
      add_number_features(text, collector);
    }
    return text;
  };
  add_text(subject);
  std::vector<std::string_view> unread_texts;
  for (const std::string_view text : texts) {
    const std::string_view consumed_text = add_text(text);
    if (consumed_text.size() < text.size())
      unread_texts.push_back(text.substr(consumed_text.size()));
    add_punctuation_features(kPunctuationKind, consumed_text, collector);
  }
  const WordList plain_words = accent_detector.get_plain_words();
  for (std::size_t i = 0; i < plain_words.size(); ++i) add_word(plain_words[i], collector);
  collector.add(kLengthKind, format_size_bucket(word_count));
  collector.add(
      kUppercaseRatioKind,
      std::to_string(std::bit_floor(1 + 64 * uppercase_count / (word_count + 1)) - 1) + '+');
  return unread_texts;
}

void add_hidden_words(std::span<const std::string> texts, FeatureCollector& collector) {
  std::size_t remaining_words = kMaxHiddenWords;
  for (const std::string& text : texts) {
    WordReader reader(text, collector.get_budget());
    for (Word word; remaining_words > 0 && reader.read_word(word); --remaining_words)
      collector.add(kHiddenKind, word);
  }
}

void add_plain_words(std::string_view text, FeatureCollector& collector) {
  WordReader reader(text, collector.get_budget());
  for (Word word; reader.read_word(word);) {
    if (word.type != WordType::undecodable) collector.add(kBodyKind, word);
  }
}

}  // namespace chaff::tokenizer
