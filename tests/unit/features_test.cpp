#include "base/common/hash.hpp"
#include "mail/message/message_digest.hpp"
#include "support.hpp"
#include "tokenizer/hosts.hpp"
#include "tokenizer/tokenizer.hpp"

namespace chaff::test {
namespace {

using mail::compute_message_digest;

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): the tests concatenate it.
const std::string kMessage =
    "From: shop@example.com\nSubject: two\n words\nMessage-ID: <1@example.com>\n\nHello.\nFrom "
    "us\n";

Features extract_features(const std::string& message) {
  return tokenizer::tokenize_message(message, ModelKind::standard).features;
}

// If this fails, existing stores are incompatible: increment the tokenizer version or the store
// format version.
TEST_CASE("hashes, message digests and feature ids are stable") {
  CHECK(compute_stable_hash("chaff") == 15477719284815220446ULL);
  CHECK(compute_message_digest(kMessage) == 17769892380492671703ULL);
  std::uint64_t sum = 0;
  for (const FeatureId id :
       extract_features(read_file(CHAFF_TEST_DATA "/../../corpora/sample/new/cash-reward.eml"))
           .ids) {
    sum += id;
  }
  CHECK(sum == 232341935170ULL);
}

TEST_CASE("storing a message changes neither its digest nor its features") {
  std::string quoted = kMessage;
  quoted.insert(quoted.find("From us"), ">");
  for (const std::string& copy :
       {convert_to_crlf(kMessage), "From a@b Mon Jan  1 00:00:00 2024\n" + quoted + "\n",
        "\xEF\xBB\xBF" + kMessage,
        "Return-Path: <a@b>\nDelivered-To: c@d\nStatus: RO\nX-TUID: abc\nContent-Length: 9\n" +
            kMessage,
        "X-Chaff: spam\nX-Spam-Flag: YES\nX-Bogosity: Spam\nX-Rspamd-Score: 9\nX-Gmail-Labels: "
        "Spam\n" +
            kMessage}) {
    CAPTURE(copy);
    CHECK(compute_message_digest(copy) == compute_message_digest(kMessage));
    CHECK(extract_features(copy) == extract_features(kMessage));
  }
  CHECK(compute_message_digest("Received: by mx\nX-Anything: added\n" + kMessage) ==
        compute_message_digest(kMessage));
}

TEST_CASE("different messages have different digests") {
  CHECK(compute_message_digest(kMessage + "more") != compute_message_digest(kMessage));
  CHECK(compute_message_digest("To: other@example.com\n" + kMessage) !=
        compute_message_digest(kMessage));
  CHECK(compute_message_digest("Note: one") != compute_message_digest("Note: two"));
  CHECK(compute_message_digest(" indented text\nX-Chaff: ham\nmore") ==
        compute_message_digest(" indented text\nmore"));
}

TEST_CASE("dates and other filters' subject tags yield no features") {
  CHECK(extract_features("Date: Mon, 1 Jan 2024\nReceived: by mx; 1 Jan 2024\n") ==
        extract_features("Date: 2 Feb 99 GMT\nReceived: by mx; 2 Feb 99\n"));
  CHECK(compute_message_digest("Subject: [SPAM] hello\n") ==
        compute_message_digest("Subject: hello\n"));
  CHECK(extract_features("Subject: ***SPAM*** hello\n") == extract_features("Subject: hello\n"));
  CHECK(join_feature_texts("Subject: [spamassassin] hello\n", "header:subject") ==
        "spamassassin hello ");
}

TEST_CASE("a link's host is the one that a browser would visit") {
  using tokenizer::extract_host;
  CHECK(extract_host("HTTP://bank.example@Evil.example.:80/a") == "evil.example");
  CHECK(extract_host("http:\\\\%65vil.example") == "evil.example");
  CHECK(extract_host("https://xn--bcher-kva.example/") == "bücher.example");
  CHECK(extract_host("https://BÜCHER。example/") == "bücher.example");
  CHECK(extract_host("cid:1@example.com").empty());
  CHECK(join_feature_texts("\nsee (www.a.example), ok", "link") ==
        "example a.example www.a.example ");
}

TEST_CASE("link text that names another host is a feature") {
  const std::string message_prefix =
      "Content-Type: text/html\n\n<a href='http://mail.shop.example/x'>";
  CHECK(join_feature_texts(message_prefix + "www.bank.example</a>", "link-poses-as") ==
        "bank.example ");
  CHECK(join_feature_texts(message_prefix + "https://shop.example/</a>", "link-poses-as").empty());
  CHECK(join_feature_texts(message_prefix + "report.pdf</a>", "link-poses-as").empty());
  CHECK(join_feature_texts(message_prefix + "9.99</a>", "link-poses-as").empty());
}

TEST_CASE("attachments, prices, phone numbers and emoji are features") {
  const std::string attachment =
      "Content-Type: application/zip; name=\"=?utf-8?q?Re=C3=A7u=5Fmai.pdf.EXE?=\"\n\nPK";
  CHECK(join_feature_texts(attachment, "attachment-name") == "reçu mai pdf ");
  CHECK(join_feature_texts(attachment, "attachment-extension") == "exe ");
  CHECK(join_feature_texts(attachment, "part-type") == "application/zip ");
  const std::string text = "\nOnly $19.99 or 20 € on 2024-01-31, call +1 (800) 555-0100 🎉";
  CHECK(join_feature_texts(text, "price") == "$19.99 €20 ");
  CHECK(join_feature_texts(text, "phone") == "18005550100 ");
  CHECK(join_feature_texts(text, "emoji") == "🎉 ");
}

}  // namespace
}  // namespace chaff::test
