#include "base/common/byte_block.hpp"

#include <format>
#include <random>

#include "mail/message/encoded_runs.hpp"
#include "support.hpp"

namespace chaff::test {
namespace {

TEST_CASE("block-wise search matches byte-wise search") {
  std::mt19937 random_engine(1);
  for (int iteration = 0; iteration < 5000; ++iteration) {
    std::string text(random_engine() % 200, 'x');
    for (char& c : text)
      c = random_engine() % 6 == 0 ? "ww.\xE9"[random_engine() % 4] : "xw"[iteration % 2];
    const std::size_t search_start = random_engine() % 80;
    CAPTURE(text);
    REQUIRE(find_short_substring(text, "www.", search_start) == text.find("www.", search_start));
    REQUIRE(find_byte(text, search_start, [](ByteBlock::Vector c) { return c <= 0; }) ==
            std::min(text.find('\xE9', search_start), text.size()));
  }
}

TEST_CASE("an encoded run is detected at every offset within a block") {
  const std::string base64 = "VGhlIHF1aWNrIGJyb3duIGZveCBqdW1wcyBvdmVyIHRoZSBsYXp5IGRvZ3Mu";
  const std::string uuencoded = "M" + std::string(30, '1') + ' ' + std::string(29, '!');
  for (const std::string& line :
       {base64, uuencoded, std::string("=ybegin line=128 size=9 name=a b")}) {
    std::string prose;
    for (int size = 0; size < 130; ++size, prose += "ab "[size % 3]) {
      std::string text = std::format("{}\n{}\nthe end\n", prose, line);
      mail::blank_encoded_lines(text);
      REQUIRE(text == std::format("{}\n{:{}}\nthe end\n", prose, "", line.size()));
    }
  }
}

}  // namespace
}  // namespace chaff::test
