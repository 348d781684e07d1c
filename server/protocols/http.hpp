#pragma once

// Handlers for rspamd's HTTP endpoints and chaffd's own. Performs no network I/O.

#include <string>
#include <string_view>

#include "server/protocols/request.hpp"
#include "server/protocols/service.hpp"

namespace chaff::server::http {

struct Response {
  unsigned status = 200;
  std::string_view content_type = "application/json";
  std::string body;
  /// A slice of the request body that is sent after `body`.
  std::string_view echoed_body;
};

/// Builds the SMTP envelope from rspamd's request header fields.
Envelope parse_envelope(const Request& request);

/// Whether `request` writes to a store, and so may have to wait for its lock.
bool is_learn_request(const Request& request);

/// `request` must already be decompressed. Throws errors that `error_to_response` converts for the
/// client.
Response handle_request(Service& service, Request& request);

Response error_to_response(const Error& error);

}  // namespace chaff::server::http
