#include <random>

#include "support.hpp"
#include "tokenizer/icu_words.hpp"
#include "tokenizer/unicode_words.hpp"
#include "tokenizer/word_reader.hpp"

namespace chaff::test {
namespace {

using namespace tokenizer;

void check_equal_to_icu(const std::string& text) {
  CAPTURE(text);
  WordList expected;
  append_unicode_words(text, expected);
  mail::WorkBudget budget;
  WordReader reader(text, budget, Disguises::ignore);
  Word word;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    REQUIRE(reader.read_word(word));
    REQUIRE(word.text == expected[i].text);
    REQUIRE(static_cast<WordTraits>(word) == static_cast<WordTraits>(expected[i]));
    REQUIRE(word.compute_hash() == hash_text(word.text));
  }
  REQUIRE_FALSE(reader.read_word(word));
}

TEST_CASE("the ASCII fast path matches ICU on any ASCII input") {
  std::mt19937 random_engine(1);
  const std::string common_chars = "aabZZ019__..'',;:@-  ";
  for (int iteration = 0; iteration < 10'000; ++iteration) {
    std::string text(random_engine() % 200, ' ');
    const bool has_long_words = iteration % 4 == 0;
    for (char& c : text) {
      c = common_chars[random_engine() %
                       (has_long_words && random_engine() % 16 != 0 ? 8 : common_chars.size())];
      if (random_engine() % 40 == 0) c = static_cast<char>(random_engine() % 128);
    }
    check_equal_to_icu(text);
  }
}

TEST_CASE("the ASCII fast path falls back to ICU without changing any word") {
  std::mt19937 random_engine(2);
  const std::vector<std::string> fragments{
      "a", "Word",   "42",     ".", "'", ",",    "_", " ",  " ",      "-", "@",  "\n",      "é",
      "’", "\u200B", "\u00AD", "ß", "Я", "中文", "ｱ", "１", "\u00A0", "€", "😀", "e\u0301", "—"};
  for (int iteration = 0; iteration < 5000; ++iteration) {
    std::string text;
    for (auto fragment_count = random_engine() % 60; fragment_count > 0; --fragment_count) {
      text += fragments[random_engine() % (random_engine() % 4 == 0 ? fragments.size() : 12)];
    }
    check_equal_to_icu(text);
  }
}

TEST_CASE("outside Chinese and Japanese, the simple segmentation rules match ICU") {
  std::mt19937 random_engine(3);
  const std::vector<std::string> fragments{
      "a",      "Z", "é", "İ", "ß",      "я",      "Ж",       "ς",  "ب",  "7",
      "１",     "٣", ".", "'", "’",      ",",      ";",       "，", "_",  " ",
      "\u00A0", "-", ":", "«", "\u200B", "\u00AD", "e\u0301", "©",  "😀", "👍🏽",
      "🇫🇷",     "ﬁ", "𝐕", "ᴍ", "ⓕ",      "·",      "א",       "नम", "²",  "…"};
  for (int iteration = 0; iteration < 30'000; ++iteration) {
    std::string text;
    for (auto fragment_count = random_engine() % 9; fragment_count > 0; --fragment_count)
      text += fragments[random_engine() % fragments.size()];
    CAPTURE(text);
    WordList expected;
    append_icu_words(text, expected);
    WordList actual;
    append_unicode_words(text, actual);
    REQUIRE(actual.size() == expected.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      REQUIRE(actual[i].text == expected[i].text);
      REQUIRE(actual[i].type == expected[i].type);
    }
  }
}

TEST_CASE("Chinese characters and hiragana are tokenized as bigrams, and katakana as runs") {
  CHECK(extract_words("免费发票，请call我") == "免费 费发 发票 请 call 我 ");
  CHECK(extract_words("发\u200B票 ⼈民 𠀀𠀁𠀂") == "发票 人民 𠀀𠀁 𠀁𠀂 ");
  CHECK(extract_words("無料のプレゼントください") == "無料 の プレゼント くだ ださ さい ");
  CHECK(extract_words("ﾌﾟﾚｾﾞﾝﾄ くた\u3099 3월 도서관") == "プレゼント くだ 3 월 도서관 ");
}

TEST_CASE("words are case-folded and deobfuscated") {
  CHECK(extract_words("Don't PAY 1,000.50 to me@Example.com") ==
        "don't pay 1,000.50 to me example.com ");
  CHECK(extract_words("don’t") == "don't ");
  CHECK(extract_words("𝐕𝐢𝐚𝐠𝐫𝐚 ⓕⓡⓔⓔ ﬁnal vi\u200Bag\u2060ra") == "viagra free final viagra ");
  CHECK(extract_words("Раураl ΑΜΑΖΟN Іnvoice") == "paypal amazon invoice ");
  CHECK(extract_words("ᴍᴏɴᴇʏ l̶o̶a̶n̶ 🅵🆁🅴🅴") == "money loan free ");
  CHECK(extract_words("Здpaвcтвyйтe сахар") == "здравствуйте сахар ");
  CHECK(extract_words("नमस्ते दुनिया") == "नमस्ते दुनिया ");
  CHECK(extract_words("ok👍🏽 🇫🇷") == "ok 👍 🇫🇷 ");
  CHECK(extract_words("a " + std::string(kMaxWordBytes + 1, 'x') + " b") == "a b ");
}

}  // namespace
}  // namespace chaff::test
