#include "server/protocols/spamd.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "base/common/ascii.hpp"
#include "server/protocols/http.hpp"

namespace chaff::server::spamd {
namespace {

using classify::Verdict;
using inference::kSpamdThreshold;

constexpr auto kClassifyMethods = std::to_array<std::string_view>(
    {"CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS"});
constexpr std::string_view kSuccessLine = "SPAMD/1.1 0 EX_OK\r\n";

std::string format_report_line(const inference::ClassificationResult& result) {
  return std::format("{}: {}\n", inference::kVerdictField, format_verdict_field(result));
}

Reply make_reply_body(const Request& request, const inference::ClassificationResult& result,
                      inference::VerdictFieldSet fields) {
  if (request.method == "SYMBOLS") return {std::string(inference::get_rule_symbol(result.verdict))};
  if (request.method == "REPORT_IFSPAM" && result.verdict != Verdict::spam) return {};
  if (request.method.starts_with("REPORT")) return {format_report_line(result)};
  Reply reply = make_edited_reply(
      request.body,
      make_header_edit(result, std::max(fields, inference::VerdictFieldSet::with_spamassassin)));
  if (request.method == "HEADERS") reply.echoed_body = {};
  return reply;
}

// rspamd's legacy protocol, which Exim uses.
std::string format_rspamc_reply(const inference::ClassificationResult& result) {
  const bool is_spam = result.verdict == Verdict::spam;
  const double score = compute_spamd_score(result);
  return std::format(
      "RSPAMD/1.3 0 EX_OK\r\nMetric: default; {}; {:.2f} / {:.2f} / 0.0\r\nAction: {}\r\nSymbol: "
      "{}({:.2f})\r\n{}",
      is_spam ? "True" : "False", score, kSpamdThreshold, is_spam ? "add header" : "no action",
      inference::get_rule_symbol(result.verdict), score,
      result.verdict_source == inference::VerdictSource::outgoing ? ""
                                                                  : format_report_line(result));
}

std::string handle_tell(Service& service, Request& request) {
  if (!service.get_policy().is_tell_allowed)
    throw Error(ErrorKind::permission_denied,
                "learning is disabled; start chaffd with --allow-tell");
  if (!service.authorize_claim(Protocol::spamd, request.get_caller(), Claim::learning))
    throw Error(
        ErrorKind::permission_denied,
        "TELL requires a Unix socket, the password, a system account or a --trusted-network");
  const bool has_set = ascii::ifind(request.get_field("Set"), "local") != ascii::npos;
  const bool has_remove = ascii::ifind(request.get_field("Remove"), "local") != ascii::npos;
  std::optional<Label> label;
  for (const Label candidate : {Label::spam, Label::ham}) {
    if (has_set && ascii::iequals(request.get_field("Message-class"), to_string(candidate)))
      label = candidate;
  }
  if (has_set == has_remove || (has_set && !label) || ascii::trim(request.body).empty()) {
    throw Error(
        ErrorKind::protocol,
        "TELL requires a message, and either Set: local with a Message-class or Remove: local");
  }
  const bool has_changed =
      service.learn_message(Protocol::spamd, request, label, request.get_field("User"));
  const char* confirmation_field = has_set ? "DidSet: local\r\n" : "DidRemove: local\r\n";
  return std::format("{}{}\r\n", kSuccessLine, has_changed ? confirmation_field : "");
}

}  // namespace

bool is_request_line(std::string_view line) {
  ascii::consume_until(line, ' ');
  return line.starts_with("SPAMC/") || line.starts_with("RSPAMC/");
}

std::optional<std::size_t> find_head_size(std::string_view bytes) {
  // Some clients send no empty line after PING or SKIP.
  const std::string_view line = ascii::get_first_line(bytes);
  const bool is_single_line =
      (line.starts_with("PING ") || line.starts_with("SKIP ")) && line.ends_with('\n');
  const bool is_other_protocol = line.ends_with('\n') && !is_request_line(line);
  return is_single_line || is_other_protocol ? line.size() : find_header_end(bytes);
}

Request parse_head(std::string_view head) {
  std::string_view line = ascii::consume_until(head, '\n');
  const bool has_version = is_request_line(line);
  Request request{std::string(ascii::consume_until(line, ' '))};
  request.path = ascii::trim(line);
  const bool is_known_method = std::ranges::contains(kClassifyMethods, request.method) ||
                               request.method == "PING" || request.method == "SKIP" ||
                               is_learn_request(request);
  if (!is_known_method || !has_version) throw Error(ErrorKind::protocol, "Bad header line");
  while (!ascii::trim(head).empty()) {
    line = ascii::consume_until(head, '\n');
    if (!line.contains(':')) throw Error(ErrorKind::protocol, "Bad header line");
    const std::string_view name = ascii::consume_until(line, ':');
    request.fields.emplace_back(ascii::trim(name), ascii::trim(line));
  }
  return request;
}

std::optional<std::size_t> get_body_size(const Request& request) {
  if (request.method == "PING" || request.method == "SKIP") return 0;
  const std::string_view length = request.get_field("Content-length");
  const auto size = ascii::parse_number<std::size_t>(length);
  if (!size && !length.empty()) throw Error(ErrorKind::protocol, "Bad Content-length");
  return size;
}

Reply handle_request(Service& service, Request& request) {
  if (request.method == "PING") return {"SPAMD/1.5 0 PONG\r\n"};
  if (request.method == "SKIP") return {};
  if (is_learn_request(request)) return {handle_tell(service, request)};
  if (request.path.starts_with("RSPAMC/"))
    return {format_rspamc_reply(
        service.classify_message(Protocol::spamd, request.body, http::parse_envelope(request)))};
  const inference::ClassificationResult result = service.classify_message(
      Protocol::spamd, request.body,
      {.user = std::string(request.get_field("User")), .caller = request.get_caller()});
  // Exim requires this field to be first.
  std::string head = std::format("{}Spam: {} ; {:.1f} / {:.1f}\r\n", kSuccessLine,
                                 result.verdict == Verdict::spam ? "True" : "False",
                                 compute_spamd_score(result), kSpamdThreshold);
  if (request.method == "CHECK") return {head + "\r\n"};
  const auto [body_prefix, echoed_body] =
      make_reply_body(request, result, service.get_policy().verdict_fields);
  // Exim, which sends version 1.2, would treat Content-length as part of the report.
  const bool is_report = request.method != "PROCESS" && request.method != "HEADERS";
  if (!is_report || request.path >= "SPAMC/1.3")
    head += std::format("Content-length: {}\r\n", body_prefix.size() + echoed_body.size());
  return {head + "\r\n" + body_prefix, echoed_body};
}

std::string format_error_reply(const Error& error) {
  return std::format("SPAMD/1.0 {} {}\r\n", error.get_exit_status(), error.what());
}

}  // namespace chaff::server::spamd
