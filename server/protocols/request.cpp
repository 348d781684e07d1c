#include "server/protocols/request.hpp"

#include <format>

#include "base/common/ascii.hpp"
#include "base/common/error.hpp"

namespace chaff::server {

std::string_view Request::get_field(std::string_view name) const {
  for (const auto& [field_name, value] : fields) {
    if (ascii::iequals(field_name, name)) return value;
  }
  return {};
}

std::optional<mailbox::Compression> Request::get_compression() const {
  for (const char* name : {"Compress", "Compression", "Content-Encoding"}) {
    const std::string_view value = get_field(name);
    if (is_decompressed || value.empty() || value == "identity") continue;
    return value == "zstd" ? mailbox::Compression::zstd : mailbox::Compression::gzip_or_zlib;
  }
  return std::nullopt;
}

bool Request::decompress_body(QuotaReservation& memory_reservation, std::size_t max_bytes) {
  if (!get_compression()) return true;
  Input input = mailbox::decompress_input(Input(body), *get_compression(), "the message");
  std::string decompressed;
  for (std::string_view chunk = input.peek(1); !chunk.empty(); chunk = input.peek(1)) {
    if (decompressed.size() + chunk.size() > max_bytes) return false;
    reserve_body_memory(memory_reservation, decompressed.size() + chunk.size());
    decompressed += chunk;
    input.skip(chunk.size());
  }
  body = std::move(decompressed);
  is_decompressed = true;
  return true;
}

std::optional<std::size_t> find_header_end(std::string_view text) {
  for (std::size_t size = 0;;) {
    const std::string_view line = ascii::get_first_line(text.substr(size));
    if (!line.ends_with('\n')) return std::nullopt;
    size += line.size();
    if (ascii::strip_line_ending(line).empty()) return size;
  }
}

Reply make_edited_reply(std::string_view message, const mail::HeaderEdit& edit) {
  const std::size_t header_size = find_header_end(message).value_or(message.size());
  Input header(message.substr(0, header_size));
  Reply reply{{}, message.substr(header_size)};
  mail::copy_with_header_edit(header, edit,
                              [&reply](std::string_view chunk) { reply.head += chunk; });
  return reply;
}

RequestTooLargeError::RequestTooLargeError(std::string_view part_name, std::size_t max_bytes,
                                           std::optional<std::size_t> byte_count)
    : Error(ErrorKind::invalid_data,
            std::format("the request {} is too large{}: the limit is {} bytes", part_name,
                        byte_count ? std::format(" at {} bytes", *byte_count) : "", max_bytes)) {}

void reserve_body_memory(QuotaReservation& memory_reservation, std::size_t byte_count) {
  if (byte_count > kMaxRequestBytes)
    throw RequestTooLargeError("body", kMaxRequestBytes, byte_count);
  if (!memory_reservation.grow_to(byte_count))
    throw Error(ErrorKind::temporary,
                std::format("cannot buffer {} bytes: the server's limit of {} would be exceeded",
                            byte_count, kMaxBufferedBytes));
}

}  // namespace chaff::server
