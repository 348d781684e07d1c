#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "support.hpp"

namespace chaff::test {
namespace {

std::string extract_body_features(const std::string& text, std::string_view kind = "body") {
  return join_feature_texts("Content-Type: text/html; charset=utf-8\n\n" + text, kind);
}

TEST_CASE("separated letters are joined at any offset in the text") {
  std::mt19937 random_engine(1);
  const std::vector<std::string> words{"free", "password", "pharmacy", "winner", "приз"};
  const std::vector<std::string> gaps{" ", "  ", ".", "_", "-", "*", " - ", "\u00A0", "·", "💰"};
  for (int iteration = 0; iteration < 3000; ++iteration) {
    const std::string& word = words[random_engine() % words.size()];
    const std::string& gap = gaps[random_engine() % gaps.size()];
    const std::size_t letter_bytes = word == "приз" ? 2 : 1;
    std::string text = std::string(random_engine() % 130, ' ') + "the ";
    for (std::size_t offset = 0; offset < word.size(); offset += letter_bytes)
      text += (offset > 0 ? gap : "") + word.substr(offset, letter_bytes);
    CAPTURE(text);
    REQUIRE(extract_words(text + " today") == "the " + word + " today ");
  }
  CHECK(extract_words("F R E E   T O   Y O U") == "free to you ");
  CHECK(extract_words("a f.r.e.e gift") == "a free gift ");
  CHECK(extract_words("a f r e e gift") == "afree free gift ");
  CHECK(extract_words("优惠：代*开*发*票 대.출.상.담") == "优惠 代开 开发 发票 대출상담 ");
}

TEST_CASE("abbreviations and lists of letters are not joined") {
  CHECK(extract_words("U.S.S.R. and a.s.a.p.") == "u.s.s.r and a.s.a.p ");
  CHECK(extract_words("a b c d e") == "a b c d e ");
  CHECK(extract_words("M T W T F") == "m t w t f ");
  CHECK(extract_words("a, e, i, o, u") == "a e i o u ");
  CHECK(extract_words("金、银、铜") == "金 银 铜 ");
}

TEST_CASE("a word with digits for letters is followed by its readings") {
  CHECK(extract_words("M0NEY 0ffer c1ick") == "m0ney money 0ffer offer c1ick click ");
  CHECK(extract_words("win10 i18n 4th 10am dead3f aB3dEf") == "win10 i18n 4th 10am dead3f ab3def ");
}

TEST_CASE("an English word with confusable letters is not converted to Cyrillic") {
  CHECK(extract_words("сhеск маsтеr teaм baηk") == "check master team bank ");
  CHECK(extract_words("paymeпt") == "paymeпt ");
  CHECK(extract_words("кaк пpocтo") == "как просто ");
}

TEST_CASE("each disguise gives a trait, and ordinary text gives none") {
  CHECK(extract_body_features("f r e e", "trait") == "separated-letters ");
  CHECK(extract_body_features("fr33dom", "trait") == "digits-for-letters ");
  CHECK(extract_body_features("8OO-555-O1OO", "trait").contains("letters-for-digits "));
  CHECK(extract_body_features("yöur pâckàge ís wåiting", "trait") == "added-marks ");
  CHECK(extract_body_features("f̲r̲e̲e̲ l̲o̲a̲n̲").contains("free loan "));
  for (const std::string text :
       {"José, Søren, Łukasz and Müller sent a résumé from the café", "Grüße für die schöne Tür",
        "A informação não está disponível, você vê", "Příliš žluťoučký kůň úpěl ďábelské ódy",
        "Zażółć gęślą jaźń", "Çok güzel bir gün, teşekkür ederim, sağ ol", "və gələcək üçün",
        "Chúng tôi được người ấy giúp đỡ", "în această țară și mâine", "ซื้อiPhoneวันนี้ וGoogle"}) {
    CAPTURE(text);
    CHECK(extract_body_features(text, "trait").empty());
  }
}

TEST_CASE("lower-case letters with a dot and a space are not initials") {
  CHECK(extract_body_features("w. i. n. n. e. r") == "winner ");
}

TEST_CASE("spelling variants of a word are folded") {
  CHECK(extract_words("ΔΩΡΕΑΝ ΔΏΡΟ προϊόντος") == extract_words("δωρεάν δώρο ΠΡΟΪΟΝΤΟΣ"));
  CHECK(extract_words("за\u0301мок йод") == "замок йод ");
  CHECK(extract_words("أحمد ١٢۳") == "احمد 123 ");
  CHECK(extract_words("돈을 은행에서 결과") == "돈을 돈 은행에서 은행 결과 ");
}

TEST_CASE("a phone number is recognized with any separators and digits") {
  for (const std::string text :
       {"202.555.0116", "(202) 555.0116", "202–555‑0116", "(202)\u202F555\u00A00116",
        "٢٠٢ ٥٥٥ ٠١١٦", "𝟐𝟎𝟐-𝟓𝟓𝟓-𝟎𝟏𝟏𝟔", "②⓪②-❺❺❺-⓪①①⑥", "2O2 555 Oll6"}) {
    CAPTURE(text);
    CHECK(extract_body_features("call " + text + " or write", "phone") == "2025550116 ");
  }
  CHECK(extract_body_features("192.168.100.200, 31.12.2026, 1.000.000.000, 2026–01–31", "phone")
            .empty());
}

TEST_CASE("table cells are joined only if no gap is displayed between them") {
  const std::string row = "<tr><td>lo</td> <td><b>an</b></td></tr></table>";
  CHECK(extract_body_features("<table cellspacing=0 cellpadding=0>" + row) == "loan ");
  std::string long_row = "<table cellspacing=0 cellpadding=0><tr>";
  for (int i = 0; i < 20; ++i) long_row += "<td>buy</td><td>now</td>";
  CHECK(extract_body_features(long_row + "</tr></table>") == "buy now ");
  CHECK(extract_body_features("<table cellspacing=0 cellpadding=4>" + row) == "lo an ");
  CHECK(extract_body_features("<table cellspacing=0 cellpadding=0 width=600>" + row) == "lo an ");
}

}  // namespace
}  // namespace chaff::test
