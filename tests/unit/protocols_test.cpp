#include "server/protocols/address.hpp"
#include "server/protocols/http.hpp"
#include "server/protocols/milter.hpp"
#include "server/protocols/smtp_client.hpp"
#include "server/protocols/spamd.hpp"
#include "support.hpp"
#include "sync/imap/errors.hpp"
#include "sync/imap/response.hpp"
#include "sync/imap/url.hpp"

namespace chaff::test {
namespace {

using namespace server;
using namespace std::string_view_literals;

TEST_CASE("a spamd request's head is complete only with its empty line") {
  const std::string request_head = "CHECK SPAMC/1.5\r\nuser:  pat \r\nContent-Length: 4\r\n\r\n";
  for (std::size_t size = 0; size < request_head.size(); ++size)
    CHECK_FALSE(spamd::find_head_size(request_head.substr(0, size)).has_value());
  CHECK(spamd::find_head_size(request_head + "body") == request_head.size());
  CHECK(spamd::find_head_size("PING SPAMC/1.5\r\n") == 16U);
  const Request request = spamd::parse_head(request_head);
  CHECK(request.method == "CHECK");
  CHECK(request.get_field("User") == "pat");
  CHECK(spamd::get_body_size(request) == 4U);
  CHECK_FALSE(spamd::get_body_size(spamd::parse_head("CHECK SPAMC/1.2\n\n")).has_value());
}

TEST_CASE("malformed spamd requests are rejected") {
  for (const char* request_head :
       {"GET / HTTP/1.1\r\n", "EAT SPAMC/1.5\r\n\r\n", "CHECK SPAMC/1.5\r\nno colon\r\n\r\n"})
    CHECK_THROWS_AS(spamd::parse_head(request_head), Error);
  CHECK_THROWS_AS(
      spamd::get_body_size(spamd::parse_head("CHECK SPAMC/1.5\nContent-length: -1\n\n")), Error);
}

TEST_CASE("a milter packet is consumed only when it is complete") {
  std::string_view bytes = "\0\0\0\3Bab\0\0\0\2E"sv;
  const milter::Packet packet = milter::parse_next_packet(bytes).value_or(milter::Packet{});
  CHECK(packet.command == 'B');
  CHECK(packet.data == "ab");
  CHECK_FALSE(milter::parse_next_packet(bytes).has_value());
  CHECK(bytes.size() == 5);
  for (std::string_view invalid_packet : {"\0\0\0\0"sv, "GET "sv})
    CHECK_THROWS_AS(milter::parse_next_packet(invalid_packet), Error);
}

TEST_CASE("a HELO name cannot inject header fields, and authentication applies to one message") {
  milter::SmtpClient client;
  client.record_macros("Cj\0mx.example.org\0v\0Postfix 3.7\0"sv);
  client.record_connection(
      "a.example\0"
      "4\0\x19"
      "192.0.2.1\0"sv);
  client.record_helo("x;\r\nX-Chaff: ham\0"sv);
  client.record_macros("M{auth_authen}\0pat\0i\0Q1\0"sv);
  Envelope envelope;
  client.fill_envelope(envelope, "<pat@example.org>");
  CHECK(envelope.local_sender == "pat");
  CHECK(client.format_received_field(envelope) ==
        "Received: from x???X-Chaff:?ham (a.example [192.0.2.1]) by mx.example.org (Postfix) with "
        "ESMTP id Q1;\r\n");
  client.end_message();
  Envelope next_envelope;
  client.fill_envelope(next_envelope, "<>");
  CHECK_FALSE(next_envelope.local_sender.has_value());
}

TEST_CASE("rspamd request headers determine the store user") {
  const auto parse_envelope = [](std::vector<std::pair<std::string, std::string>> fields) {
    return http::parse_envelope({.fields = std::move(fields)});
  };
  CHECK(parse_envelope({{"Rcpt", "a@x"}}).get_store_user() == "a@x");
  CHECK(parse_envelope({{"Rcpt", "a@x, b@x"}}).get_store_user().empty());
  CHECK(parse_envelope({{"Rcpt", "a@x"}, {"deliver-to", "b@x"}}).get_store_user() == "b@x");
  CHECK(parse_envelope({{"User", "pat"}}).get_store_user() == "pat");
  CHECK_FALSE(parse_envelope({{"User", "pat"}}).local_sender.has_value());
  CHECK(parse_envelope({{"User", "pat"}, {"Rcpt", "a@x"}}).local_sender == "pat");
}

TEST_CASE("listen addresses are parsed and validated") {
  CHECK(parse_address("[::1]:783", 0).value_or(Address{}).host == "::1");
  CHECK(parse_address("unix:/run/a:b", 0).value_or(Address{}).path == "/run/a:b");
  for (const char* invalid_address : {"783", ":783", "host:0", "host:70000", "unix:"})
    CHECK_FALSE(parse_address(invalid_address, 0).has_value());
}

TEST_CASE("an IMAP response includes its literals, regardless of their content") {
  const std::string bytes =
      "* 7 FETCH (UID 12 BODY[] {6}\r\n)\r\n{1} FLAGS (\\Seen \"a \\\"b\"))\r\n";
  for (std::size_t size = 0; size < bytes.size(); ++size)
    CHECK_FALSE(imap::find_response_size(bytes.substr(0, size)).has_value());
  CHECK(imap::find_response_size(bytes + "a OK\r\n") == bytes.size());
  const imap::Response response = imap::parse_response(bytes);
  CHECK(response.number == 7);
  REQUIRE(response.values.size() == 1);
  const std::vector<imap::Value>& items = response.values[0].items;
  REQUIRE(items.size() == 6);
  CHECK(imap::find_value_by_name(items, "uid") == &items[1]);
  CHECK(items[3].to_string() == ")\r\n{1}");
  CHECK(items[5].items.at(1).to_string() == "a \"b");
  CHECK_THROWS_AS(imap::parse_response("* 1 FETCH " + std::string(100'000, '(') + "\r\n"),
                  imap::ConnectionError);
}

TEST_CASE("an IMAP URL has a user and a host, and no password") {
  const imap::Url url = imap::parse_url("imaps://pat%40example.org@mail.example.org");
  CHECK(url.user == "pat@example.org");
  CHECK(url.port == 993);
  CHECK(imap::parse_url("imap://pat@host:1143").get_account_name() == "pat@host:1143");
  for (const char* invalid_url : {"imaps://host", "https://pat@host", "imaps://pat:secret@host"})
    CHECK_THROWS_AS(imap::parse_url(invalid_url), Error);
}

}  // namespace
}  // namespace chaff::test
