#pragma once

// Sends commands and reads their responses. The connection must be encrypted unless it is to a
// loopback address.

#include <expected>
#include <functional>
#include <set>
#include <span>
#include <string>

#include "sync/imap/connection.hpp"

namespace chaff::imap {

struct Command {
  std::string text;
  /// Called for each untagged response, and for the tagged one.
  std::function<void(const Response&)> on_response;
  /// Maximum number of responses that the command requests.
  std::size_t max_expected_responses = 0;
  /// The lines to send, one for each continuation request from the server.
  std::vector<std::string> continuations;
};

class Session {
 public:
  explicit Session(const ConnectionOptions& options);

  /// Throws `CommandRejectedError` unless the tagged response is OK.
  void run_command(const Command& command);
  /// Pipelines `command_texts`, so that they take one round trip. Returns whether all completed
  /// with OK.
  bool run_pipelined_commands(std::span<const std::string> command_texts,
                              const std::function<void(const Response&)>& on_response = {});
  /// Runs IDLE until `should_stop` returns true for a response, or until `deadline`.
  void run_idle(std::chrono::system_clock::time_point deadline,
                const std::function<bool(const Response&)>& should_stop);
  /// Like `run_idle`, but with no command in progress, so the server rarely sends anything.
  void wait_without_idle(std::chrono::system_clock::time_point deadline,
                         const std::function<bool(const Response&)>& should_stop);

  /// Sends LOGOUT and ignores any error.
  void log_out();

  /// `name` is in lower case.
  [[nodiscard]] bool has_capability(std::string_view name) const {
    return capabilities_.contains(name);
  }
  [[nodiscard]] bool has_capability_prefix(std::string_view prefix) const {
    const auto found = capabilities_.lower_bound(prefix);
    return found != capabilities_.end() && found->starts_with(prefix);
  }
  /// Runs `state_transition` (such as STARTTLS or the login, which change the capabilities), then
  /// reloads the capabilities.
  void refresh_capabilities(const std::function<void()>& state_transition);

  [[nodiscard]] bool is_preauthenticated() const { return is_preauthenticated_; }
  [[nodiscard]] const Url& get_url() const { return connection_.get_options().url; }

  /// Keeps `secret` out of error messages, in case the server echoes it.
  void add_redacted_secret(std::string secret) { secrets_.push_back(std::move(secret)); }
  /// Returns the text of `response`, truncated and made printable, or a placeholder if it contains
  /// a secret.
  [[nodiscard]] std::string sanitize_response_text(const Response& response) const;

 private:
  void negotiate_starttls();
  std::string make_tagged_line(std::string_view text);
  void update_session_state(const Response& response);
  /// Reads responses up to the tagged one. The error is its text, if it is NO or BAD.
  std::expected<void, std::string> await_completion(const Command& command);

  Connection connection_;
  std::set<std::string, std::less<>> capabilities_;
  std::vector<std::string> secrets_;
  std::uint64_t command_count_ = 0;
  bool is_preauthenticated_ = false;
};

}  // namespace chaff::imap
