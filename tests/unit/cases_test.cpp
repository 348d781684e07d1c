#include <format>
#include <set>

#include "base/common/ascii.hpp"
#include "support.hpp"
#include "tokenizer/tokenizer.hpp"

namespace chaff::test {
namespace {

void check_case(std::string_view message, std::string_view expected_words,
                std::string_view unexpected_words) {
  std::vector<tokenizer::FeatureName> names;
  tokenizer::tokenize_message(message, ModelKind::standard, &names);
  std::set<std::string_view> visible_words;
  std::set<std::string_view> body_words;
  for (const auto& name : names) {
    if (name.kind != "hidden") visible_words.insert(name.text);
    if (name.kind == "body") body_words.insert(name.text);
  }
  while (!expected_words.empty()) {
    const std::string_view word = ascii::consume_until(expected_words, ' ');
    CHECK_MESSAGE(visible_words.contains(word), word);
  }
  while (!unexpected_words.empty()) {
    const std::string_view word = ascii::consume_until(unexpected_words, ' ');
    CHECK_MESSAGE(!body_words.contains(word), word);
  }
}

TEST_CASE("edge-case messages yield their displayed words, with LF and CRLF") {
  const std::string cases_directory = CHAFF_TEST_DATA "/cases/";
  const std::string table = read_file(cases_directory + "expected.tsv");
  REQUIRE_FALSE(table.empty());
  for (std::string_view rows = table; !rows.empty();) {
    std::string_view row = ascii::consume_until(rows, '\n');
    const std::string file_name(ascii::consume_until(row, '\t'));
    const std::string_view expected_words = ascii::consume_until(row, '\t');
    const std::string_view unexpected_words = ascii::consume_until(row, '\t');
    CAPTURE(file_name);
    std::string message = read_file(cases_directory + file_name);
    std::erase(message, '\r');
    check_case(message, expected_words, unexpected_words);
    check_case(convert_to_crlf(message), expected_words, unexpected_words);
  }
}

std::set<std::string> extract_text_tokens(std::string_view message) {
  std::vector<tokenizer::FeatureName> names;
  tokenizer::tokenize_message(message, ModelKind::standard, &names);
  std::set<std::string> tokens;
  for (const auto& [kind, text] : names) {
    if (kind == "body" || kind == "header:subject") tokens.insert(std::format("{} {}", kind, text));
  }
  return tokens;
}

// The relation in pairs.tsv is "subset" if the variant may have additional tokens, or "equal".
TEST_CASE("a variant of a message yields the words of the plain message") {
  const std::string cases_directory = CHAFF_TEST_DATA "/cases/";
  const std::string table = read_file(cases_directory + "pairs.tsv");
  REQUIRE_FALSE(table.empty());
  for (std::string_view rows = table; !rows.empty();) {
    std::string_view row = ascii::consume_until(rows, '\n');
    const std::string variant_name(ascii::consume_until(row, '\t'));
    const std::string plain_name(ascii::consume_until(row, '\t'));
    CAPTURE(variant_name);
    const auto variant_tokens = extract_text_tokens(read_file(cases_directory + variant_name));
    const auto plain_tokens = extract_text_tokens(read_file(cases_directory + plain_name));
    for (const std::string& token : plain_tokens)
      CHECK_MESSAGE(variant_tokens.contains(token), token);
    if (row.ends_with("\tequal")) CHECK(variant_tokens.size() == plain_tokens.size());
  }
}

}  // namespace
}  // namespace chaff::test
