#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/common/error.hpp"
#include "engine/pipeline/pipeline.hpp"
#include "mail/mailbox/decompress.hpp"
#include "mail/message/header_edit.hpp"
#include "server/protocols/authorizer.hpp"
#include "server/protocols/load.hpp"

namespace chaff::server {

/// A completely read spamd or HTTP request.
struct Request {
  std::string method;
  /// The HTTP path without its query, or the spamd protocol version, such as "SPAMC/1.5".
  std::string path;
  std::vector<std::pair<std::string, std::string>> fields;
  std::string body;
  /// When processing started, and the preprocessed message. Both are kept across retries of a learn
  /// request.
  std::chrono::steady_clock::time_point start_time;
  std::optional<pipeline::Job> prepared_job;
  bool is_decompressed = false;
  Peer* peer = nullptr;

  [[nodiscard]] Caller get_caller() const { return {peer, get_field("Password")}; }

  /// Returns the value of the first field called `name`, or an empty string.
  [[nodiscard]] std::string_view get_field(std::string_view name) const;

  /// Returns the compression that the header fields declare, or nullopt if the body is not
  /// compressed or has been decompressed.
  [[nodiscard]] std::optional<mailbox::Compression> get_compression() const;
  /// Decompresses the body, charging it to `memory_reservation`. Returns false and leaves the body
  /// unchanged if the result would exceed `max_bytes`. Throws if the body is corrupt or exceeds the
  /// server's limits.
  bool decompress_body(QuotaReservation& memory_reservation, std::size_t max_bytes = SIZE_MAX);
};

/// A response: `head`, followed by `echoed_body`, which is a slice of the request body.
struct Reply {
  std::string head;
  std::string_view echoed_body;
};

/// Returns the offset just past the first empty line of `text`, or nullopt if there is none.
std::optional<std::size_t> find_header_end(std::string_view text);

/// Applies `edit` to `message`. Copies only the header, so that returning a large message needs no
/// additional memory.
Reply make_edited_reply(std::string_view message, const mail::HeaderEdit& edit);

struct RequestTooLargeError : Error {
  /// `part_name` is "head" or "body". `byte_count` is its declared or received size, if known.
  RequestTooLargeError(std::string_view part_name, std::size_t max_bytes,
                       std::optional<std::size_t> byte_count = std::nullopt);
};

/// Grows `memory_reservation` to `byte_count`. Throws if that exceeds `kMaxRequestBytes` or the
/// memory quota.
void reserve_body_memory(QuotaReservation& memory_reservation, std::size_t byte_count);

}  // namespace chaff::server
