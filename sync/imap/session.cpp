#include "sync/imap/session.hpp"

#include <format>
#include <tuple>

#include "base/common/utf8.hpp"
#include "sync/imap/errors.hpp"
#include "sync/imap/limits.hpp"

namespace chaff::imap {

Session::Session(const ConnectionOptions& options) : connection_(options) {
  refresh_capabilities([this] {
    const Response greeting = connection_.receive();
    update_session_state(greeting);
    is_preauthenticated_ = greeting.has_name("PREAUTH");
    if (greeting.tag != "*" || (!greeting.has_name("OK") && !is_preauthenticated_))
      throw ConnectionError("invalid IMAP greeting: expected an untagged OK or PREAUTH");
  });
  if (!connection_.is_encrypted()) negotiate_starttls();
}

void Session::negotiate_starttls() {
  // A local IMAP bridge rarely has a verifiable certificate, so TLS is optional on loopback.
  const bool allows_login = !has_capability("logindisabled") || has_capability("auth=plain") ||
                            has_capability("auth=xoauth2") || has_capability("auth=oauthbearer");
  const bool is_tls_required = !connection_.is_on_loopback() || !allows_login;
  const bool can_start_tls = has_capability("starttls") && !is_preauthenticated_;
  if (is_tls_required && !can_start_tls)
    throw UntrustedServerError(
        "the server offers no STARTTLS, so the password was not sent; try imaps://");
  if (!can_start_tls || (!is_tls_required && connection_.get_options().ca_file.empty())) return;
  run_command({"STARTTLS"});
  refresh_capabilities([this] { connection_.start_tls(); });
}

void Session::refresh_capabilities(const std::function<void()>& state_transition) {
  capabilities_.clear();
  state_transition();
  if (capabilities_.empty()) run_command({"CAPABILITY"});
}

std::string Session::sanitize_response_text(const Response& response) const {
  constexpr std::size_t kMaxResponseTextBytes = 300;
  const bool has_secret = std::ranges::any_of(
      secrets_, [&](const std::string& secret) { return response.text.contains(secret); });
  return has_secret ? "(redacted: the response contained the password)"
                    : utf8::escape_for_terminal(response.text, kMaxResponseTextBytes);
}

std::string Session::make_tagged_line(std::string_view text) {
  return std::format("c{} {}\r\n", ++command_count_, text);
}

void Session::update_session_state(const Response& response) {
  if (response.has_name("BYE"))
    throw ConnectionError("the server closed the connection: " + sanitize_response_text(response));
  if (!response.has_name("CAPABILITY") &&
      !(response.has_name("OK") && response.has_code("CAPABILITY")))
    return;
  capabilities_.clear();
  for (const Value& value : response.values) capabilities_.insert(ascii::to_lower(value.bytes));
}

std::expected<void, std::string> Session::await_completion(const Command& command) {
  auto continuation = command.continuations.begin();
  for (std::size_t response_count = 0;
       response_count <= command.max_expected_responses + kMaxUnsolicitedResponses;
       ++response_count) {
    const Response response = connection_.receive();
    if (response.tag == "+") {
      if (continuation == command.continuations.end())
        throw ConnectionError("the server sent an unexpected continuation request");
      connection_.send(*continuation++ + "\r\n");
      continue;
    }
    update_session_state(response);
    if (command.on_response) command.on_response(response);
    if (!response.tag.starts_with('c') ||
        !(response.has_name("OK") || response.has_name("NO") || response.has_name("BAD")))
      continue;
    if (response.has_name("OK")) return {};
    return std::unexpected(sanitize_response_text(response));
  }
  throw ConnectionError(std::format("the server sent more than {} responses to one command",
                                    command.max_expected_responses + kMaxUnsolicitedResponses));
}

void Session::run_command(const Command& command) {
  connection_.send(make_tagged_line(command.text));
  if (const auto result = await_completion(command); !result)
    throw CommandRejectedError(result.error());
}

bool Session::run_pipelined_commands(std::span<const std::string> command_texts,
                                     const std::function<void(const Response&)>& on_response) {
  std::string bytes;
  for (const std::string& text : command_texts) bytes += make_tagged_line(text);
  connection_.send(bytes);
  bool is_ok = true;
  for (std::size_t i = 0; i < command_texts.size(); ++i)
    is_ok = await_completion({"", on_response}).has_value() && is_ok;
  return is_ok;
}

void Session::run_idle(std::chrono::system_clock::time_point deadline,
                       const std::function<bool(const Response&)>& should_stop) {
  connection_.send(make_tagged_line("IDLE"));
  bool is_idling = false;
  bool is_stop_requested = false;
  for (std::size_t response_count = 0; !is_idling || !is_stop_requested; ++response_count) {
    if (response_count > kMaxUnsolicitedResponses)
      throw ConnectionError(std::format("the server sent more than {} responses during IDLE",
                                        kMaxUnsolicitedResponses));
    const auto response = is_idling ? connection_.receive_until(deadline) : connection_.receive();
    if (!response) break;
    update_session_state(*response);
    if (response->tag.starts_with('c')) {
      // The server ended IDLE. If it never started it, the advertised capability is wrong.
      if (!is_idling) capabilities_.erase("idle");
      return;
    }
    is_idling = is_idling || response->tag == "+";
    is_stop_requested = should_stop(*response) || is_stop_requested;
  }
  connection_.send("DONE\r\n");
  std::ignore = await_completion({"", [&](const Response& response) { should_stop(response); }});
}

void Session::log_out() {
  try {
    run_command({"LOGOUT"});
  } catch (const Error&) {
    return;  // Servers usually reply with BYE.
  }
}

void Session::wait_without_idle(std::chrono::system_clock::time_point deadline,
                                const std::function<bool(const Response&)>& should_stop) {
  while (const auto response = connection_.receive_until(deadline)) {
    update_session_state(*response);
    if (should_stop(*response)) return;
  }
}

}  // namespace chaff::imap
