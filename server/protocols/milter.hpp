#pragma once

// The milter protocol of Sendmail and Postfix. Performs no network I/O. libmilter is not used,
// because it takes over the process's signals, does not expose its socket, and uses one thread per
// connection.
//
// A packet consists of a 32-bit length, a command letter and its data. After negotiation the mail
// server describes the SMTP client, and then sends for each message: the sender, the recipients,
// the header fields, the body, and end-of-message. Only the reply to end-of-message contains
// modifications. An abort discards the message at any step.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/protocols/service.hpp"
#include "server/protocols/smtp_client.hpp"

namespace chaff::server::milter {

/// Each header field is one packet, and Postfix passes fields of up to 100 KiB.
inline constexpr std::size_t kMaxPacketBytes = std::size_t{1} << 20;

struct Packet {
  char command = 0;
  std::string_view data;
};

/// Removes the first packet from `bytes` and returns it, or nullopt if it is incomplete. Throws if
/// its length is 0 or exceeds `kMaxPacketBytes`.
std::optional<Packet> parse_next_packet(std::string_view& bytes);

/// The protocol state of one connection.
class Session {
 public:
  enum class Action : std::uint8_t { continue_reading, classify, close };
  enum class Admission : std::uint8_t { accepted, deferred };

  Session(Service& service, Admission admission, Caller caller = {})
      : service_(service),
        admission_(admission),
        caller_(caller),
        is_verdict_field_(make_header_edit({}, service.get_policy().verdict_fields).should_remove) {
  }

  /// Appends any response to `reply`. Throws if the peer is not a compatible mail server.
  Action handle_packet(Packet packet, std::string& reply);

  /// Classifies the message and appends the response to `reply`. Call after `Action::classify`, on
  /// any thread.
  void classify_message(std::string& reply);
  /// Call after the response from `classify_message` has been sent.
  void end_message() {
    message_.reset();
    client_.end_message();
  }

  [[nodiscard]] std::size_t get_message_size() const {
    return message_ ? message_->bytes.size() : 0;
  }

 private:
  struct FieldChange {
    std::string name;
    std::uint32_t occurrence;  // 1-based index among the fields with this name.
    std::string value;         // Empty to remove the field.
  };

  struct Message {
    explicit Message(ServerLoad& load) : in_flight(load) {}

    InFlightRequest in_flight;
    std::string bytes;
    std::string sender;
    Envelope envelope;
    std::map<std::string, std::uint32_t> field_counts;  // Keyed by lowercase field name.
    std::vector<FieldChange> changes;
    bool may_contain_forged_verdict = false;
    std::size_t body_offset = 0;  // Offset in `bytes`; 0 until the body starts.
    bool is_dropped = false;      // Set if the memory quota was exceeded.
  };

  void negotiate_options(std::string_view offered_options, std::string& reply);
  void add_recipient(std::string_view address);
  void add_field(std::string_view name, std::string_view value);
  void add_body(std::string_view bytes);
  void append_message_bytes(std::string_view chunk);
  void finalize_header();
  Message& get_or_create_message();

  Service& service_;
  Admission admission_;
  Caller caller_;
  std::optional<std::uint32_t> protocol_flags_;  // Set by negotiation.
  SmtpClient client_;
  bool (*is_verdict_field_)(std::string_view name);
  std::optional<Message> message_;
};

}  // namespace chaff::server::milter
