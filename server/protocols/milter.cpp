#include "server/protocols/milter.hpp"

#include <format>
#include <ranges>

#include "base/common/ascii.hpp"
#include "base/common/endian.hpp"
#include "mail/message/header_edit.hpp"

namespace chaff::server::milter {
namespace {

// Protocol constants from libmilter's mfdef.h and mfapi.h.
constexpr std::uint32_t kProtocolVersion = 6;
constexpr std::uint32_t kAddAndChangeFieldActions = 0x01 | 0x10;
// Skips end-of-header, unknown commands, and DATA.
constexpr std::uint32_t kSkippedSteps = 0x40 | 0x100 | 0x200;
// Replying to each of these steps would take longer than classification.
constexpr std::uint32_t kNoReplyToField = 0x80;
constexpr std::uint32_t kNoReplyToConnection = 0x1000;
constexpr std::uint32_t kNoReplyToHelo = 0x2000;
constexpr std::uint32_t kNoReplyToRecipient = 0x8000;
constexpr std::uint32_t kNoReplyToBody = 0x80000;

constexpr std::size_t kUint32Bytes = 4;
constexpr std::size_t kMaxNameBytes = 998;
// Far more than a mail server accepts for one message.
constexpr std::size_t kMaxRecipients = 10'000;
constexpr std::size_t kMaxTrackedFields = 2 * mail::kMaxFields;

std::uint32_t read_uint32(std::string_view bytes, std::size_t index) {
  return load_integer<std::uint32_t, std::endian::big>(bytes.data() + index * kUint32Bytes);
}

std::string encode_uint32(std::size_t value) {
  const std::uint32_t encoded = to_big_endian(static_cast<std::uint32_t>(value));
  return {reinterpret_cast<const char*>(&encoded), sizeof encoded};
}

void append_packet(std::string& reply, char command, std::string_view data = {}) {
  reply.append(encode_uint32(data.size() + 1)).append(1, command).append(data);
}

void append_field_packet(std::string& reply, char command, std::uint32_t occurrence,
                         std::string_view name, std::string_view value) {
  append_packet(
      reply, command,
      encode_uint32(occurrence).append(name).append(1, '\0').append(value).append(1, '\0'));
}

// Returns `value` without any verdict field that follows a bare CR in it.
std::string remove_verdict_fields(std::string_view value,
                                  bool (*is_verdict_field)(std::string_view)) {
  std::string line = std::string("-") + std::string(value);
  Input input(line);
  std::string filtered;
  mail::copy_filtered_header(input, is_verdict_field,
                             [&](std::string_view chunk) { filtered += chunk; });
  filtered += input.peek(0);
  return filtered.size() == line.size() ? std::string(value)
                                        : std::string(ascii::trim_end(filtered).substr(1));
}

// Returns the size of the prefix of `body` that repeats `header`, ignoring whitespace, or 0 if
// there is none.
std::size_t get_repeated_header_size(std::string_view header, std::string_view body) {
  std::size_t offset = 0;
  for (const char c : header) {
    if (ascii::is_space(c)) continue;
    offset = ascii::skip_while(body, offset, ascii::is_space);
    if (ascii::get_byte_or_nul(body, offset++) != c) return 0;
  }
  const std::size_t size = find_header_end(body).value_or(body.size());
  return offset <= size && ascii::trim(body.substr(offset, size - offset)).empty() ? size : 0;
}

}  // namespace

std::optional<Packet> parse_next_packet(std::string_view& bytes) {
  if (bytes.size() < kUint32Bytes) return std::nullopt;
  const std::size_t size = read_uint32(bytes, 0);
  if (size == 0 || size > kMaxPacketBytes)
    throw Error(ErrorKind::protocol, std::format("invalid packet length {}: expected 1 to {} bytes",
                                                 size, kMaxPacketBytes));
  if (bytes.size() < kUint32Bytes + size) return std::nullopt;
  const Packet packet{bytes[kUint32Bytes], bytes.substr(kUint32Bytes + 1, size - 1)};
  bytes.remove_prefix(kUint32Bytes + size);
  return packet;
}

Session::Action Session::handle_packet(Packet packet, std::string& reply) {
  auto [command, data] = packet;
  if (command != 'O' && !protocol_flags_)
    throw Error(ErrorKind::protocol,
                std::format("received command {:?} before option negotiation", command));
  std::uint32_t no_reply_flag = 0;
  switch (command) {
    case 'O': negotiate_options(data, reply); return Action::continue_reading;
    case 'D': client_.record_macros(data); return Action::continue_reading;
    case 'K': client_ = {}; [[fallthrough]];
    case 'A': end_message(); return Action::continue_reading;
    case 'C':
      client_.record_connection(data);
      no_reply_flag = kNoReplyToConnection;
      break;
    case 'H':
      client_.record_helo(data);
      no_reply_flag = kNoReplyToHelo;
      break;
    case 'Q': return Action::close;
    case 'M':
      message_.reset();
      if (admission_ == Admission::deferred || service_.get_load().is_stopping) {
        append_packet(reply, 't');
        return Action::continue_reading;
      }
      get_or_create_message().sender = ascii::consume_until(data, '\0').substr(0, kMaxNameBytes);
      break;
    case 'R':
      add_recipient(ascii::consume_until(data, '\0'));
      no_reply_flag = kNoReplyToRecipient;
      break;
    case 'L': {
      const std::string_view name = ascii::consume_until(data, '\0');
      add_field(name, ascii::strip_line_ending(ascii::consume_until(data, '\0')));
      no_reply_flag = kNoReplyToField;
      break;
    }
    case 'B':
      add_body(data);
      no_reply_flag = kNoReplyToBody;
      break;
    case 'E': add_body(data); return Action::classify;
    default: break;  // A step that this mail server cannot skip.
  }
  if ((*protocol_flags_ & no_reply_flag) == 0) append_packet(reply, 'c');
  return Action::continue_reading;
}

void Session::classify_message(std::string& reply) {
  if (get_or_create_message().may_contain_forged_verdict) {
    write_log("milter: deferred: the header has too many fields to remove forged verdict fields");
    return append_packet(reply, 't');
  }
  Envelope& envelope = message_->envelope;
  envelope.caller = caller_;
  client_.fill_envelope(envelope, message_->sender);
  inference::ClassificationResult result =
      inference::make_error_result("the server's buffer memory limit is exceeded");
  if (message_->is_dropped && !service_.is_outgoing(Protocol::milter, envelope)) {
    service_.record_result(Protocol::milter, result, 0, envelope.queue_id);
  } else {
    finalize_header();
    result = service_.classify_message(Protocol::milter, message_->bytes, envelope);
  }
  if (service_.should_reject(result, message_->bytes, envelope))
    return append_packet(reply, 'y', std::string("550 5.7.1 Rejected as spam") + '\0');
  // In reverse order, because each deletion renumbers the later fields.
  for (const auto& change : std::views::reverse(message_->changes))
    append_field_packet(reply, 'm', change.occurrence, change.name, change.value);
  const mail::HeaderEdit edit = make_header_edit(result, service_.get_policy().verdict_fields);
  for (const auto& [name, value] : std::views::reverse(edit.fields))
    append_field_packet(reply, 'i', 0, name, value);
  append_packet(reply, 'c');
}

void Session::negotiate_options(std::string_view offered_options, std::string& reply) {
  if (offered_options.size() < 3 * kUint32Bytes || read_uint32(offered_options, 0) < 2 ||
      (read_uint32(offered_options, 1) & kAddAndChangeFieldActions) != kAddAndChangeFieldActions)
    throw Error(ErrorKind::protocol,
                "the mail server does not allow the milter to add and change header fields");
  protocol_flags_ =
      read_uint32(offered_options, 2) & (kSkippedSteps | kNoReplyToConnection | kNoReplyToHelo |
                                         kNoReplyToField | kNoReplyToRecipient | kNoReplyToBody);
  append_packet(reply, 'O',
                encode_uint32(std::min(read_uint32(offered_options, 0), kProtocolVersion)) +
                    encode_uint32(kAddAndChangeFieldActions) + encode_uint32(*protocol_flags_));
}

void Session::add_recipient(std::string_view address) {
  std::vector<std::string>& recipients = get_or_create_message().envelope.recipients;
  if (recipients.size() < kMaxRecipients) recipients.emplace_back(address.substr(0, kMaxNameBytes));
}

// Makes the buffered message match what will be delivered to the mailbox.
void Session::finalize_header() {
  std::string& bytes = message_->bytes;
  const std::size_t body_offset = message_->body_offset;
  if (message_->field_counts.empty() || bytes.size() < body_offset) return;
  // Stalwart sends the whole message as the body.
  const std::string_view message_view = bytes;
  if (body_offset > 0)
    bytes.erase(body_offset, get_repeated_header_size(message_view.substr(0, body_offset),
                                                      message_view.substr(body_offset)));
  bytes.insert(0, client_.format_received_field(message_->envelope));
}

void Session::add_field(std::string_view name, std::string_view value) {
  for (const std::string_view chunk :
       {name, std::string_view(": "), value, std::string_view("\r\n")})
    append_message_bytes(chunk);
  name = ascii::trim(name).substr(0, kMaxNameBytes);
  const bool is_verdict = is_verdict_field_(name);
  if (message_->field_counts.size() + message_->changes.size() >= kMaxTrackedFields) {
    message_->may_contain_forged_verdict =
        message_->may_contain_forged_verdict || is_verdict ||
        (value.contains('\r') && remove_verdict_fields(value, is_verdict_field_) != value);
    return;
  }
  const std::uint32_t occurrence = ++message_->field_counts[ascii::to_lower(name)];
  if (is_verdict) return message_->changes.push_back({std::string(name), occurrence, {}});
  if (!value.contains('\r') || message_->is_dropped ||
      message_->bytes.size() == mail::kMaxBufferedMessageBytes)
    return;
  const std::string filtered = remove_verdict_fields(value, is_verdict_field_);
  if (filtered != value)
    message_->changes.push_back({std::string(name), occurrence, filtered.empty() ? " " : filtered});
}

void Session::add_body(std::string_view bytes) {
  if (bytes.empty()) return;
  if (get_or_create_message().body_offset == 0) {
    if (!message_->bytes.empty()) append_message_bytes("\r\n");
    message_->body_offset = std::max<std::size_t>(message_->bytes.size(), 1);
  }
  append_message_bytes(bytes);
}

void Session::append_message_bytes(std::string_view chunk) {
  Message& current_message = get_or_create_message();
  chunk = chunk.substr(0, mail::kMaxBufferedMessageBytes - current_message.bytes.size());
  current_message.is_dropped =
      current_message.is_dropped || !current_message.in_flight.memory_reservation.grow_to(
                                        current_message.bytes.size() + chunk.size());
  if (current_message.is_dropped) {
    std::string().swap(current_message.bytes);
  } else {
    current_message.bytes += chunk;
  }
}

Session::Message& Session::get_or_create_message() {
  if (!message_) message_.emplace(service_.get_load());
  return *message_;
}

}  // namespace chaff::server::milter
