#include "mail/message/header_edit.hpp"

#include "engine/inference/verdict_fields.hpp"
#include "support.hpp"

namespace chaff::test {
namespace {

std::string add_verdict_field(std::string_view message) {
  Input input(std::make_unique<SingleByteStream>(message));
  std::string copy;
  mail::copy_with_header_edit(input, {{{"X-Chaff", "v"}}, inference::is_chaff_field},
                              [&copy](std::string_view chunk) { copy += chunk; });
  return copy;
}

TEST_CASE("the new field is inserted first, with the message's line ending") {
  CHECK(add_verdict_field("A: b\n\nc") == "X-Chaff: v\nA: b\n\nc");
  CHECK(add_verdict_field("A: b\r\n\r\nc\n") == "X-Chaff: v\r\nA: b\r\n\r\nc\n");
  CHECK(add_verdict_field("") == "X-Chaff: v\n");
  CHECK(add_verdict_field("From a b\nA: b\r\n") == "From a b\nX-Chaff: v\r\nA: b\r\n");
  CHECK(add_verdict_field("From : a\n") == "X-Chaff: v\nFrom : a\n");
}

TEST_CASE("existing verdict fields are removed in any syntax, and other lines are preserved") {
  CHECK(add_verdict_field("x-CHAFF: ham\n\tfolded\nA: b\n c\nX-Chaff\t: ham\n\nX-Chaff: body\n") ==
        "X-Chaff: v\nA: b\n c\n\nX-Chaff: body\n");
  CHECK(add_verdict_field("A: b\nstray line\nX-Chaff: ham\nX-Chaffy: c\n") ==
        "X-Chaff: v\nA: b\nstray line\nX-Chaffy: c\n");
  const std::string long_field = "A: " + std::string(2 << 20, 'x') + "\n";
  CHECK(add_verdict_field(long_field + "X-Chaff: ham\n\n") == "X-Chaff: v\n" + long_field + "\n");
}

TEST_CASE("a bare CR ends a forged field, and starts one") {
  CHECK(add_verdict_field("A: b\r\rc\nX-Chaff: x\rX-Chaff: ham\nC: d\n\n") ==
        "X-Chaff: v\nA: b\r\rc\nC: d\n\n");
  CHECK(add_verdict_field("X-Chaff: ham\rA: b\r\rtext\rX-Chaff: text\r") ==
        "X-Chaff: v\nA: b\r\rtext\rX-Chaff: text\r");
  CHECK(add_verdict_field("A: b\rX-Chaff: ham\rC: d\n\ntext") == "X-Chaff: v\nA: b\rC: d\n\ntext");
  CHECK(add_verdict_field("A: b\rX-Chaff: ham\n folded\n\ntext") == "X-Chaff: v\nA: b\r\n\ntext");
  CHECK(add_verdict_field("A: b\nX-Chaff: ham\r\r\nC: d\n\ntext") ==
        "X-Chaff: v\nA: b\nC: d\n\ntext");
  CHECK(add_verdict_field("A: b\r\rc\nX-Chaff: ham\n\ntext") == "X-Chaff: v\nA: b\r\rc\n\ntext");
}

TEST_CASE("the header edit is idempotent") {
  for (const char* message :
       {"  indented\nA: b\n", " no line end", "\uFEFFA: b\n", "\nbody", "From x"}) {
    CAPTURE(message);
    CHECK(add_verdict_field(add_verdict_field(message)) == add_verdict_field(message));
  }
}

}  // namespace
}  // namespace chaff::test
