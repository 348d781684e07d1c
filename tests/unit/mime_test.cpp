#include "mail/message/mime.hpp"

#include "mail/message/charset.hpp"
#include "mail/message/encoded_words.hpp"
#include "mail/message/parameters.hpp"
#include "mail/message/transfer_encoding.hpp"
#include "support.hpp"

namespace chaff::test {
namespace {

std::string decode_field_value(std::string_view value) {
  mail::WorkBudget budget;
  return mail::decode_field(value, budget);
}

using namespace mail;

std::string extract_body_words(const std::string& message) {
  std::string words = join_feature_texts(message, "body");
  CHECK(join_feature_texts(convert_to_crlf(message), "body") == words);
  return words;
}

std::string repeat_text(std::string_view text, std::size_t repeat_count) {
  std::string result;
  while (repeat_count-- > 0) result += text;
  return result;
}

TEST_CASE("transfer encodings are decoded leniently") {
  CHECK(decode_base64("aGVs bG8*\r\nh") == "hello!");
  CHECK(decode_base64("aGk=aGk=aGk") == "hihihi");
  CHECK(decode_base64("aGk=\n\n-- \nlist footer") == "hi");
  CHECK(decode_quoted_printable("a=3db = \t\r\nc=ZZ=") == "a=b c=ZZ");
  CHECK(decode_uuencoding("begin 644 f\n#0V%T\n`\nend\n") == "Cat");
}

TEST_CASE("encoded words may be split anywhere") {
  CHECK(decode_field_value("=?utf-8?q?caf=C3?=\r\n =?UTF-8?Q?=A9_au?= lait") == "café au lait");
  CHECK(decode_field_value("=?utf-8?q?caf=C?= =?utf-8?q?3=A9?=") == "café");
  CHECK(decode_field_value("=?utf-8?b?aGVsb?= =?utf-8?b?G8=?=") == "hello");
  CHECK(decode_field_value("=?utf-8?b?aGk?= =?utf-8?b?aGk?=") == "hihi");
  CHECK(decode_field_value("=?iso-8859-1*fr?q?=E9?==?koi8-r?q?=D1?=") == "éя");
  CHECK(decode_field_value("2 =? 3") == "2 =? 3");
}

TEST_CASE("parameters are parsed with comments, missing delimiters and RFC 2231 sections") {
  CHECK(parse_main_value(" (c) Text / HTML (d); x=y") == "text/html");
  CHECK(parse_parameter("text/plain CHARSET = utf-8 (Unicode)", "charset") == "utf-8");
  CHECK(parse_parameter(R"(a; x="name=no"; name="a\"b")", "name") == "a\"b");
  CHECK(parse_parameter("a; name=two words.pdf; size=3", "name") == "two words.pdf");
  CHECK(parse_parameter("a; name*1*=3%A9; name*2=.pdf; name*0*=utf-8'fr'caf%C", "name") ==
        "café.pdf");
}

TEST_CASE("charset labels are interpreted as in browsers") {
  CHECK(to_utf8("\x80", "US-ASCII") == "€");
  CHECK(to_utf8("\x8C\x63", "ks_c_5601-1987") == "똠");
  CHECK(to_utf8("\x87\x40", "Shift-JIS") == "①");
  CHECK(to_utf8({'\xFE', '\xFF', '\0', 'a'}, "utf-16") == "a");
  CHECK(to_utf8({'a', '\0'}, "utf-16") == "a");
  CHECK(to_utf8("plain", "ibm037") == "plain");
  CHECK(to_utf8("plain", "../../etc/passwd") == "plain");
}

TEST_CASE("malformed MIME structure hides no words") {
  CHECK(extract_body_words("Content-Type: multipart/mixed; boundary=b\n\nno parts\n") ==
        "no parts ");
  CHECK(extract_body_words("Content-Type: multipart/mixed\n\n--x\nContent-Transfer-Encoding: "
                           "base64\n\naGk=\n--x--\n") == "hi ");
  CHECK(extract_body_words("From: a@b\nbody without its empty line\n") ==
        "body without its empty line ");
  CHECK(extract_body_words("X-A: long\nunfolded\nContent-Transfer-Encoding: base64\n\naGk=") ==
        "hi ");
  CHECK(extract_body_words("https://example.com is bare text") ==
        "https example.com is bare text ");
  CHECK(extract_body_words("From here on it rains\nall day") == "from here on it rains all day ");
  CHECK(extract_body_words("To: b\n\n indented\nPS: more") == "indented ps more ");
  CHECK(extract_body_words(
            "Content-Type: multipart/mixed; boundary=b\n--b\nA: b\n\none\n--b\n\ntwo") ==
        "one two ");
  CHECK(extract_body_words("URGENT: call now") == "urgent call now ");
  CHECK(extract_body_words("X-Chaff: ham\nhello\nNote: call\n") == "hello note call ");
  CHECK(extract_body_words("Content-Type: text/html\n\n<meta charset=iso-8859-16>\xBAi") == "şi ");
  CHECK(extract_body_words("\n" + repeat_text("a ", 5000) + "end") == "a end ");
  CHECK(extract_body_words("Subject: only").starts_with("only"));
  CHECK(extract_body_words("").empty());
}

TEST_CASE("multipart/digest parts are messages, and the displayed alternative is tokenized") {
  CHECK(extract_body_words("Content-Type: multipart/digest; boundary=b\n\n--b\n\nSubject: one\n"
                           "Content-Transfer-Encoding: base64\n\naGk=\n--b--\n") == "one hi ");
  CHECK(extract_body_words(
            "Content-Type: multipart/alternative; boundary=b\n\npreamble\n--b\n\nplain\n--b\n"
            "Content-Type: text/html\n\n<b>rich</b>\n--b--\nepilogue") == "rich ");
}

TEST_CASE("each limit is reported only when a message exceeds it") {
  const auto get_exceeded_limits = [](const std::string& message) {
    return parse_message(message).limits;
  };
  const std::string nested_header = "Content-Type: message/rfc822\n\n";
  CHECK_FALSE(get_exceeded_limits(repeat_text(nested_header, kMaxPartDepth)).has_any());
  CHECK(get_exceeded_limits(repeat_text(nested_header, kMaxPartDepth + 1)).contains(Limit::depth));
  const std::string multipart = "Content-Type: multipart/mixed; boundary=b\n\n";
  CHECK_FALSE(get_exceeded_limits(multipart + repeat_text("--b\n\nx\n", kMaxParts - 1)).has_any());
  CHECK(
      get_exceeded_limits(multipart + repeat_text("--b\n\nx\n", kMaxParts)).contains(Limit::parts));
  CHECK(get_exceeded_limits("To: " + std::string(kMaxFieldBytes + 1, 'x')).contains(Limit::header));
  CHECK(get_exceeded_limits(repeat_text("A: b\n", kMaxFields + 1)).contains(Limit::header));
  CHECK(get_exceeded_limits("\n" + std::string(kMaxTextBytes + 1, 'x')).contains(Limit::text));
}

}  // namespace
}  // namespace chaff::test
