#pragma once

// SpamAssassin's spamd protocol and rspamd's variant of it. Performs no network I/O.

#include <optional>
#include <string>
#include <string_view>

#include "server/protocols/request.hpp"
#include "server/protocols/service.hpp"

namespace chaff::server::spamd {

bool is_request_line(std::string_view line);

/// Returns the size of the request line and header fields at the start of `bytes`, or nullopt if
/// they are incomplete.
std::optional<std::size_t> find_head_size(std::string_view bytes);

/// Throws if `head` is not a valid spamd request head.
Request parse_head(std::string_view head);

/// Returns the size of the body, or nullopt if it extends until the client closes its side.
std::optional<std::size_t> get_body_size(const Request& request);

/// Whether `request` writes to a store, and so may have to wait for its lock.
inline bool is_learn_request(const Request& request) { return request.method == "TELL"; }

/// `request` must already be decompressed. Throws errors that `format_error_reply` converts for the
/// client.
Reply handle_request(Service& service, Request& request);

std::string format_error_reply(const Error& error);

}  // namespace chaff::server::spamd
