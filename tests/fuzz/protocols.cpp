// Fuzzes the spamd and milter protocols, from the client's bytes to the response.

#include "fuzz.hpp"
#include "server/protocols/milter.hpp"
#include "server/protocols/spamd.hpp"

using namespace chaff;
using namespace chaff::server;

namespace {

void fuzz_spamd(Service& service, std::string_view bytes) {
  const auto head_size = spamd::find_head_size(bytes);
  if (!head_size) return;
  assert_invariant(*head_size <= bytes.size());
  Request request = spamd::parse_head(bytes.substr(0, *head_size));
  request.body = bytes.substr(*head_size, spamd::get_body_size(request).value_or(bytes.size()));
  InFlightRequest in_flight(service.get_load());
  if (!request.decompress_body(in_flight.memory_reservation, 1 << 20)) return;
  const Reply reply = spamd::handle_request(service, request);
  assert_invariant(reply.head.starts_with("SPAMD/") || reply.head.starts_with("RSPAMD/") ||
                   request.method == "SKIP");
}

void fuzz_milter(Service& service, std::string_view bytes) {
  using namespace std::string_view_literals;
  milter::Session session(service, milter::Session::Admission::accepted);
  std::string reply;
  session.handle_packet({'O', "\0\0\0\6\0\0\1\xFF\0\x1F\xFF\xFF"sv}, reply);
  while (const auto packet = milter::parse_next_packet(bytes)) {
    if (session.handle_packet(*packet, reply) != milter::Session::Action::classify) continue;
    session.classify_message(reply);
    session.end_message();
  }
  std::string_view unparsed = reply;
  while (milter::parse_next_packet(unparsed)) {
  }
  assert_invariant(unparsed.empty());
}

}  // namespace

void fuzz_input(std::string_view bytes) {
  static multiuser::MultiUserFilter filter({"/nonexistent/store"}, {}, {}, [](std::string_view) {});
  static Service service(filter, {});
  for (const auto fuzz_protocol : {fuzz_spamd, fuzz_milter}) {
    try {
      fuzz_protocol(service, bytes);
    } catch (const Error& error) {
      assert_invariant(error.get_kind() != ErrorKind::internal);
    }
  }
  assert_invariant(service.get_load().requests.get_usage() == 0 &&
                   service.get_load().buffered_bytes.get_usage() == 0);
}
