#include "server/protocols/smtp_client.hpp"

#include <format>

#include "base/common/ascii.hpp"

namespace chaff::server::milter {
namespace {

// RFC 5321 section 4.5.3.1.
constexpr std::size_t kMaxTokenBytes = 256;

// The SMTP client controls some of these values, and must not be able to terminate the Received
// field with them.
std::string sanitize_token(std::string_view text) {
  std::string token(text.substr(0, kMaxTokenBytes));
  std::ranges::replace_if(token, [](char c) { return c <= ' ' || c > '~' || c == ';'; }, '?');
  return token;
}

}  // namespace

// `data` holds the host name, an address family letter, a two-byte port, and the address.
void SmtpClient::record_connection(std::string_view data) {
  host_name_ = sanitize_token(ascii::consume_until(data, '\0'));
  if (host_name_.starts_with('[')) host_name_ = "unknown";
  helo_name_.clear();
  address_.clear();
  if (data.size() < 3 || (data[0] != '4' && data[0] != '6')) return;
  const bool is_ipv6 = data[0] == '6';
  data.remove_prefix(3);
  address_ = sanitize_token(ascii::consume_until(data, '\0'));
  if (is_ipv6 && !ascii::istarts_with(address_, "IPv6:")) address_.insert(0, "IPv6:");
}

void SmtpClient::record_helo(std::string_view data) {
  helo_name_ = sanitize_token(ascii::consume_until(data, '\0'));
}

// `data` holds the command letter of a step, followed by name and value pairs.
void SmtpClient::record_macros(std::string_view data) {
  if (data.starts_with('C')) *this = {};
  if (data.starts_with('M')) end_message();
  data.remove_prefix(std::min<std::size_t>(data.size(), 1));
  while (!data.empty()) {
    std::string_view name = ascii::strip_prefix(ascii::consume_until(data, '\0'), "{");
    name = ascii::consume_until(name, '}');
    const std::string_view value = ascii::consume_until(data, '\0');
    if (name == "i") queue_id_ = value;
    if (name == "j") server_name_ = sanitize_token(value);
    if (name == "v") server_program_ = sanitize_token(value.substr(0, value.find(' ')));
    if (name == "daemon_name") service_name_ = value;
    if (name == "tls_version") tls_version_ = value;
    if (name == "auth_authen") login_ = value;
  }
}

void SmtpClient::end_message() {
  login_.clear();
  queue_id_.clear();
}

// A loopback address does not imply a local sender: fetchmail and content filters relay external
// mail from it.
void SmtpClient::fill_envelope(Envelope& envelope, std::string_view sender) const {
  envelope.queue_id = queue_id_;
  envelope.is_sender_authenticated = !login_.empty();
  if (!login_.empty()) {
    envelope.local_sender = login_;
  } else if (ascii::iequals(service_name_, "ORIGINATING")) {
    envelope.local_sender = sender;
  }
}

// Uses Postfix's format, which is nearly identical to Sendmail's.
std::string SmtpClient::format_received_field(const Envelope& envelope) const {
  if (address_.empty()) return {};
  std::string field =
      std::format("Received: from {} ({} [{}]) by {} ({}) with ESMTP{} id {}",
                  helo_name_.empty() ? host_name_ : helo_name_, host_name_, address_, server_name_,
                  server_program_, tls_version_.empty() ? "" : "S", sanitize_token(queue_id_));
  if (envelope.recipients.size() == 1)
    field.append(" for ").append(sanitize_token(envelope.recipients[0]));
  return field + ";\r\n";
}

}  // namespace chaff::server::milter
