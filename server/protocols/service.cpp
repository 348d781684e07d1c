#include "server/protocols/service.hpp"

#include <format>
#include <set>
#include <utility>

#include "base/formats/metric.hpp"

namespace chaff::server {
namespace {

constexpr std::array<std::string_view, 3> kProtocolNames{"milter", "spamd", "http"};
constexpr std::size_t kMaxQueueIdBytes = 40;
// A message with more recipients is marked instead of rejected.
constexpr std::size_t kMaxRecipientsForReject = 100;
// Clients time out quickly on a learn request, and can retry it.
constexpr std::chrono::seconds kLearnRequestTimeout{20};

std::string_view to_string(Protocol protocol) {
  return kProtocolNames[std::to_underlying(protocol)];
}

}  // namespace

bool Service::authorize_claim(Protocol protocol, const Caller& caller, Claim claim) {
  return authorizer_.authorize_claim(caller, claim, to_string(protocol));
}

inference::ClassificationResult Service::classify_message(Protocol protocol,
                                                          std::string_view message,
                                                          const Envelope& envelope) {
  inference::ClassificationResult result{.verdict = classify::Verdict::ham,
                                         .probability = 0,
                                         .verdict_source = inference::VerdictSource::outgoing};
  if (is_outgoing(protocol, envelope)) {
    const std::string mailbox = envelope.is_sender_authenticated
                                    ? *envelope.local_sender
                                    : filter_.get_users().resolve_owner(*envelope.local_sender);
    filter_.record_sent_message(message, mailbox, envelope.recipients);
  } else {
    result = filter_.classify_message(message, envelope.get_store_user(), [&] {
      return authorize_claim(protocol, envelope.caller, Claim::user_data);
    });
  }
  record_result(protocol, result, message.size(), envelope.queue_id);
  return result;
}

bool Service::should_reject(const inference::ClassificationResult& result, std::string_view message,
                            const Envelope& envelope) {
  const auto reaches_reject_cutoff = [this](const inference::ClassificationResult& candidate) {
    return policy_.reject_cutoff && candidate.verdict == classify::Verdict::spam &&
           candidate.probability >= *policy_.reject_cutoff;
  };
  if (!reaches_reject_cutoff(result)) return false;
  // An ignored claim might have changed the verdict, so such mail is only marked.
  if (envelope.local_sender) return false;
  if (!filter_.has_users()) return true;
  if (!authorize_claim(Protocol::milter, envelope.caller, Claim::user_data)) return false;
  std::set<std::string> users;
  for (const std::string& recipient : envelope.recipients) {
    std::set<std::string> recipient_users = filter_.get_users().expand_aliases(recipient);
    if (recipient_users.empty()) return false;
    users.merge(recipient_users);
    if (users.size() > kMaxRecipientsForReject) return false;
  }
  if (users.size() == 1 && envelope.recipients.size() == 1) return true;
  return std::ranges::all_of(users, [&](const std::string& recipient) {
    return reaches_reject_cutoff(filter_.classify_message(message, recipient, [] { return true; }));
  });
}

void Service::record_result(Protocol protocol, const inference::ClassificationResult& result,
                            std::size_t byte_count, std::string_view queue_id) {
  ++classified_counts_[std::to_underlying(protocol)][std::to_underlying(result.verdict)];
  if (!result.reason.empty()) ++undecided_count_;
  queue_id = queue_id.substr(0, std::min(queue_id.find(' '), kMaxQueueIdBytes));
  write_log(std::format("{}{}{}: {} bytes: {}", to_string(protocol), queue_id.empty() ? "" : " ",
                        queue_id, byte_count, format_verdict_field(result)));
}

bool Service::learn_message(Protocol protocol, Request& request, std::optional<Label> label,
                            std::string_view user) {
  const std::string_view message = request.body;
  try {
    if (!request.prepared_job) request.prepared_job = filter_.prepare_learn_request(message, user);
    const bool has_changed = filter_.apply_learn_request(*request.prepared_job, label, user);
    ++learn_request_count_;
    std::string outcome =
        label ? std::format("learned as {}", chaff::to_string(*label)) : "forgotten";
    outcome += filter_.has_users() && !user.empty()
                   ? " for user " + filter_.get_users().resolve_user_key(user)
                   : " for the site";
    write_log(std::format("{}: {} bytes: {}{}", to_string(protocol), message.size(),
                          has_changed ? "" : "already ", outcome));
    return has_changed;
  } catch (const std::exception& error) {
    const bool is_busy = dynamic_cast<const store::BusyError*>(&error) != nullptr;
    if (is_busy && std::chrono::steady_clock::now() < request.start_time + kLearnRequestTimeout)
      throw;
    ++failed_learn_request_count_;
    write_log(std::format("{}: cannot learn: {}", to_string(protocol), error.what()));
    throw Error(ErrorKind::temporary, "the store cannot be written now");
  }
}

std::string Service::format_metrics() {
  std::string text = format_metric_header("chaff_messages_total", "Messages classified");
  for (const Protocol protocol : {Protocol::milter, Protocol::spamd, Protocol::http}) {
    for (const auto verdict :
         {classify::Verdict::spam, classify::Verdict::unsure, classify::Verdict::ham}) {
      text += std::format(
          "chaff_messages_total{{protocol=\"{}\",verdict=\"{}\"}} {}\n", to_string(protocol),
          classify::to_string(verdict),
          classified_counts_[std::to_underlying(protocol)][std::to_underlying(verdict)].load());
    }
  }
  const auto totals = filter_.get_totals();
  text += format_metric("chaff_undecided_total",
                        "Messages passed as unsure because of an error or an untrained store",
                        undecided_count_.load());
  text += format_metric("chaff_lessons_total", "Requests to learn or forget that succeeded",
                        learn_request_count_.load());
  text += format_metric("chaff_failed_lessons_total", "Requests to learn or forget that failed",
                        failed_learn_request_count_.load());
  text += format_metric("chaff_connections", "Open connections",
                        load_.connections.get_usage() + load_.milter_connections.get_usage());
  text += format_metric(
      "chaff_refused_connections_total", "Connections rejected at --max-connections",
      load_.connections.get_rejection_count() + load_.milter_connections.get_rejection_count());
  text += format_metric("chaff_dropped_log_lines_total",
                        "Log lines dropped because standard error was blocked",
                        get_dropped_log_line_count());
  text += format_metric("chaff_store_up", "Whether the site store can be read", totals ? 1 : 0);
  text += format_metric("chaff_store_spam_messages", "Spam messages in the site store",
                        totals ? totals->message_counts.spam : 0);
  text += format_metric("chaff_store_ham_messages", "Ham messages in the site store",
                        totals ? totals->message_counts.ham : 0);
  return format_extra_metrics_ ? text + format_extra_metrics_() : text;
}

}  // namespace chaff::server
