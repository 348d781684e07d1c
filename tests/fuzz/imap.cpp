// Fuzzes the framing, parsing and interpretation of IMAP server responses.

#include "fuzz.hpp"
#include "sync/imap/errors.hpp"
#include "sync/imap/replies.hpp"

using namespace chaff::imap;

namespace {

void check_response(const Response& response) {
  FolderStatus().apply_response(response);
  parse_list_response(response);
  parse_shared_namespace_prefixes(response);
  if (const auto message = parse_fetch_response(response)) assert_invariant(message->uid != 0);
  for (const Value& value : response.values) {
    const UidSet uids(value.bytes);
    assert_invariant(!uids.contains(7) || uids.size() > 0);
    const std::string text = value.to_string();
    const std::string line = "* X " + chaff::imap::quote_string(text) + "\r\n";
    assert_invariant(parse_response(line).values.at(0).to_string() == text);
  }
}

}  // namespace

void fuzz_input(std::string_view bytes) {
  try {
    while (const auto size = find_response_size(bytes)) {
      assert_invariant(*size > 0 && *size <= bytes.size());
      assert_invariant(!find_response_size(bytes.substr(0, *size - 1)));
      check_response(parse_response(bytes.substr(0, *size)));
      bytes.remove_prefix(*size);
    }
  } catch (const ConnectionError&) {
    return;  // A protocol limit was exceeded.
  }
}
