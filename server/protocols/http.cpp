#include "server/protocols/http.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "base/common/ascii.hpp"
#include "base/formats/json.hpp"

namespace chaff::server::http {
namespace {

Response make_error_response(unsigned status, std::string_view error_message) {
  return {.status = status, .body = JsonObject().add("error", error_message).serialize()};
}

// The header changes for the client to apply. OpenSMTPD accepts only plain strings, and matches the
// names to remove case-sensitively.
JsonObject format_header_changes(const mail::HeaderEdit& edit, std::string_view message) {
  std::set<std::string> names_to_remove{std::string(inference::kVerdictField)};
  mail::ExceededLimits limits;
  for (const mail::Field& field : mail::split_message(message, limits).fields) {
    if (edit.should_remove(field.name)) names_to_remove.emplace(field.name);
  }
  JsonObject removed_headers;
  JsonObject added_headers;
  for (const std::string& name : names_to_remove) removed_headers.add(name, 0);
  for (const auto& [name, value] : edit.fields) added_headers.add(name, value);
  return JsonObject().add("remove_headers", removed_headers).add("add_headers", added_headers);
}

Response handle_filter(Service& service, const Request& request) {
  const inference::ClassificationResult result =
      service.classify_message(Protocol::http, request.body, parse_envelope(request));
  // If classification failed, returns the message unchanged, which preserves any earlier verdict.
  if (!result.reason.empty())
    return {.content_type = "message/rfc822", .echoed_body = request.body};
  auto [header, body] = make_edited_reply(
      request.body, make_header_edit(result, service.get_policy().verdict_fields));
  return {.content_type = "message/rfc822", .body = std::move(header), .echoed_body = body};
}

Response handle_check(Service& service, const Request& request) {
  const inference::ClassificationResult result =
      service.classify_message(Protocol::http, request.body, parse_envelope(request));
  const std::string_view symbol = inference::get_rule_symbol(result.verdict);
  constexpr double kMaxThreshold = 1000;
  JsonObject json;
  json.add("is_skipped", false)
      .add("score", result.score)
      .add("required_score", std::clamp(classify::probability_to_score(service.get_cutoffs().spam),
                                        -kMaxThreshold, kMaxThreshold))
      .add("action", result.verdict == classify::Verdict::spam ? "add header" : "no action")
      .add("symbols",
           JsonObject().add(symbol, JsonObject().add("name", symbol).add("score", result.score)))
      .add("milter",
           format_header_changes(make_header_edit(result, service.get_policy().verdict_fields),
                                 request.body))
      .add("verdict", to_string(result.verdict))
      .add("probability", result.probability);
  if (result.verdict_source != inference::VerdictSource::score)
    json.add("basis", to_string(result.verdict_source));
  return {.body = json.serialize()};
}

Response handle_health(Service& service) {
  const std::string health_error = service.get_health_error();
  return health_error.empty() ? Response{.body = JsonObject().add("healthy", true).serialize()}
                              : make_error_response(503, health_error);
}

// Only a move between Junk and a non-Junk folder implies a label. Deletion implies none.
std::optional<Label> infer_move_label(const Request& request, const Policy& policy) {
  const auto get_role_in_field = [&](const char* field) {
    return get_folder_role(mailbox::parse_folder_name(request.get_field(field)),
                           policy.folder_roles);
  };
  const std::optional<Label> target_role = get_role_in_field("To-Folder");
  return (get_role_in_field("From-Folder") == Label::spam) != (target_role == Label::spam)
             ? target_role
             : std::nullopt;
}

Response handle_learn(Service& service, Request& request) {
  if (ascii::trim(request.body).empty())
    return make_error_response(400, "the request body is empty: expected a message");
  std::optional label = request.path == "/learnspam" ? Label::spam : Label::ham;
  if (request.path == "/learnmove") {
    if (request.get_field("From-Folder").empty() || request.get_field("To-Folder").empty())
      return make_error_response(400, "/learnmove requires the From-Folder and To-Folder headers");
    label = infer_move_label(request, service.get_policy());
  }
  const bool has_changed = label && service.learn_message(Protocol::http, request, label,
                                                          parse_envelope(request).get_store_user());
  return {.body = JsonObject().add("success", true).add("changed", has_changed).serialize()};
}

}  // namespace

// "User" is the authenticated sender, as in rspamd. A client that sends no recipient is not a mail
// server, and its "User" is the owner of the message.
Envelope parse_envelope(const Request& request) {
  Envelope envelope{.user = std::string(request.get_field("Deliver-To")),
                    .queue_id = std::string(request.get_field("Queue-Id")),
                    .caller = request.get_caller()};
  for (const auto& [name, value] : request.fields) {
    if (!ascii::iequals(name, "Rcpt")) continue;
    for (std::string_view remaining = value; !remaining.empty();)
      envelope.recipients.emplace_back(ascii::trim(ascii::consume_until(remaining, ',')));
  }
  const std::string login(request.get_field("User"));
  if (!login.empty() && !envelope.recipients.empty()) envelope.local_sender = login;
  if (envelope.user.empty() && envelope.recipients.empty()) envelope.user = login;
  return envelope;
}

bool is_learn_request(const Request& request) {
  return request.path == "/learnspam" || request.path == "/learnham" ||
         request.path == "/learnmove";
}

Response handle_request(Service& service, Request& request) {
  if (request.path == "/ping") return {.content_type = "text/plain", .body = "pong\r\n"};
  if (request.path == "/health") return handle_health(service);
  if (request.path == "/metrics")
    return {.content_type = "text/plain; version=0.0.4", .body = service.format_metrics()};
  if (request.path != "/checkv2" && request.path != "/filter" && !is_learn_request(request))
    return make_error_response(404, std::format("unknown endpoint {:.100}", request.path));
  if (request.method != "POST")
    return make_error_response(
        405, std::format("{} requires POST, not {:.100}", request.path, request.method));
  if (is_learn_request(request)) {
    const std::string& password = service.get_policy().password;
    if (password.empty())
      return make_error_response(403, "learning is disabled; start chaffd with --password-file");
    if (!is_password_correct(request.get_field("Password"), password))
      return make_error_response(403, "the Password header is wrong or missing");
  }
  if (!request.get_field("File").empty() || !request.get_field("Shm").empty()) {
    return make_error_response(
        400, "the File and Shm headers are not supported; send the message as the body");
  }
  if (request.path == "/filter") return handle_filter(service, request);
  return is_learn_request(request) ? handle_learn(service, request)
                                   : handle_check(service, request);
}

Response error_to_response(const Error& error) {
  if (dynamic_cast<const RequestTooLargeError*>(&error) != nullptr)
    return make_error_response(413, error.what());
  return make_error_response(error.get_kind() == ErrorKind::temporary ? 503 : 400, error.what());
}

}  // namespace chaff::server::http
