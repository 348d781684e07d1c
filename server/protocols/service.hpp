#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "engine/inference/verdict_fields.hpp"
#include "mail/mailbox/folder_role.hpp"
#include "server/multiuser/multi_user_filter.hpp"
#include "server/protocols/load.hpp"
#include "server/protocols/log.hpp"
#include "server/protocols/request.hpp"

namespace chaff::server {

enum class Protocol : std::uint8_t { milter, spamd, http };

struct Policy {
  /// Learning over HTTP is disabled if this is empty.
  std::string password;
  std::vector<Network> trusted_networks;
  bool is_tell_allowed = false;
  std::optional<double> reject_cutoff;
  inference::VerdictFieldSet verdict_fields = inference::VerdictFieldSet::chaff_only;
  std::vector<mailbox::RoleSetting> folder_roles;
  std::chrono::seconds idle_timeout{60};
  std::size_t max_connections = 1000;
};

/// The SMTP envelope and session data that the mail server provides for a message.
struct Envelope {
  /// The user whose store classifies the message. Overrides the sole recipient.
  std::string user;
  std::vector<std::string> recipients;
  /// Set if a local user sent the message: the login or address, as far as it is known.
  std::optional<std::string> local_sender;
  /// Whether `local_sender` is a login. Otherwise it is an address, which may be an alias.
  bool is_sender_authenticated = true;
  /// The mail server's identifier for the message.
  std::string queue_id;
  /// Who claims all of the above.
  Caller caller;

  /// Returns the user whose store classifies or learns the message, or an empty string for the site
  /// store. All recipients get the same header, so a recipient is used only if there is exactly
  /// one.
  [[nodiscard]] std::string get_store_user() const {
    return user.empty() && recipients.size() == 1 ? recipients[0] : user;
  }
};

/// Classification and learning, with their logging and counters, shared by all protocols.
class Service {
 public:
  Service(multiuser::MultiUserFilter& filter, Policy policy)
      : filter_(filter),
        policy_(std::move(policy)),
        load_(policy_.max_connections),
        authorizer_(policy_.password, policy_.trusted_networks) {}

  /// See `Authorizer::authorize_claim`.
  bool authorize_claim(Protocol protocol, const Caller& caller, Claim claim);
  /// Whether a trusted caller says that a local user sent the message.
  bool is_outgoing(Protocol protocol, const Envelope& envelope) {
    return envelope.local_sender && authorize_claim(protocol, envelope.caller, Claim::local_sender);
  }

  inference::ClassificationResult classify_message(Protocol protocol, std::string_view message,
                                                   const Envelope& envelope);
  /// Whether `result` reaches the reject cutoff, and the result from each recipient's user store
  /// does too.
  bool should_reject(const inference::ClassificationResult& result, std::string_view message,
                     const Envelope& envelope);
  /// Counts and logs `result`. Call it directly for a result that `classify_message` did not
  /// produce.
  void record_result(Protocol protocol, const inference::ClassificationResult& result,
                     std::size_t byte_count, std::string_view queue_id);

  /// Learns the request body as `label`, or forgets it if `label` is nullopt. Returns whether the
  /// store changed. Throws `store::BusyError` if the store is locked and the request's deadline has
  /// not passed, and a temporary error for any other failure.
  bool learn_message(Protocol protocol, Request& request, std::optional<Label> label,
                     std::string_view user);

  /// Returns why the server is unhealthy, or an empty string if it is healthy.
  std::string get_health_error() {
    return filter_.get_health_error(!policy_.password.empty() || policy_.is_tell_allowed);
  }

  /// Returns the metrics in the Prometheus text format.
  std::string format_metrics();
  void set_extra_metrics(std::function<std::string()> format_extra_metrics) {
    format_extra_metrics_ = std::move(format_extra_metrics);
  }

  [[nodiscard]] const Policy& get_policy() const { return policy_; }
  [[nodiscard]] classify::Cutoffs get_cutoffs() const { return filter_.get_cutoffs(); }
  ServerLoad& get_load() { return load_; }

 private:
  multiuser::MultiUserFilter& filter_;
  Policy policy_;
  ServerLoad load_;
  Authorizer authorizer_;
  std::function<std::string()> format_extra_metrics_;
  std::array<std::array<std::atomic<std::uint64_t>, 3>, 3>
      classified_counts_{};  // [protocol][verdict]
  std::atomic<std::uint64_t> undecided_count_ = 0;
  std::atomic<std::uint64_t> learn_request_count_ = 0;
  std::atomic<std::uint64_t> failed_learn_request_count_ = 0;
};

}  // namespace chaff::server
