#include "engine/inference/item_features.hpp"
#include "engine/inference/verdict_fields.hpp"
#include "mail/message/header_edit.hpp"
#include "mail/message/message_digest.hpp"
#include "support.hpp"

namespace chaff::test {
namespace {

// Runs in one process, since starting a sanitized process for each message would take half an hour.
TEST_CASE("every public corpus message is tokenized and copied intact" *
          doctest::skip(find_corpus_directory("trec06p").empty())) {
  for (const char* corpus : {"spamassassin", "trec06p", "ccert-zh", "russian-tg", "modern"}) {
    for (const std::string& path : list_corpus_files(corpus)) {
      CAPTURE(path);
      const std::string message = read_file(path);
      REQUIRE_FALSE(
          inference::tokenize_item({.bytes = message}, ModelKind::standard).features.ids.empty());
      Input input(message);
      std::string copy;
      mail::copy_with_header_edit(input, {{{"X-Chaff", "test"}}, inference::is_chaff_field},
                                  [&copy](std::string_view chunk) { copy += chunk; });
      CHECK(mail::compute_message_digest(copy) == mail::compute_message_digest(message));
      const std::size_t offset = copy.find("X-Chaff: test");
      REQUIRE(copy.erase(offset, copy.find('\n', offset) + 1 - offset) == message);
    }
  }
}

}  // namespace
}  // namespace chaff::test
