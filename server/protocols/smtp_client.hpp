#pragma once

// The SMTP session data that a mail server passes to a milter.

#include <optional>
#include <string>
#include <string_view>

#include "server/protocols/service.hpp"

namespace chaff::server::milter {

class SmtpClient {
 public:
  /// Each parses the `data` of the corresponding milter packet.
  void record_connection(std::string_view data);
  void record_helo(std::string_view data);
  void record_macros(std::string_view data);

  /// Clears the per-message state.
  void end_message();

  /// Sets the queue ID and local sender of `envelope`. `sender` is the envelope sender.
  void fill_envelope(Envelope& envelope, std::string_view sender) const;

  /// Returns the Received field that the mail server will add but does not pass to milters.
  /// Delivered mail contains it, so the store was trained with it. Empty if the client address is
  /// unknown.
  [[nodiscard]] std::string format_received_field(const Envelope& envelope) const;

 private:
  std::string host_name_, address_, helo_name_;
  std::string server_name_, server_program_, service_name_, tls_version_;
  std::string login_, queue_id_;
};

}  // namespace chaff::server::milter
