#include "mail/message/attached_messages.hpp"

#include "base/common/ascii.hpp"
#include "mail/message/delivery.hpp"
#include "mail/message/parameters.hpp"

namespace chaff::mail {
namespace {

// `report_safe 2` attaches the original as text/plain.
bool is_marked_original(const Part& part) {
  return part.depth == 1 && (part.is_message() || part.type == "text/plain") &&
         ascii::iequals(parse_parameter(part.content_type_field, "x-spam-type"), "original");
}

bool is_attached_message(const Part& part) { return part.is_message() || is_marked_original(part); }

}  // namespace

bool has_attached_message(const Message& message) {
  return message.parts.front().type != "multipart/report" &&
         std::ranges::any_of(message.parts, is_attached_message);
}

std::vector<std::string> extract_attached_messages(std::string_view message) {
  const Message parsed = parse_message(message);
  std::vector<std::string> attached;
  std::size_t min_skipped_depth = ascii::npos;
  for (const Part& part : parsed.parts) {
    if (part.depth >= min_skipped_depth) continue;
    min_skipped_depth = ascii::npos;
    if (!is_attached_message(part) || ascii::trim(part.body).empty()) continue;
    attached.push_back(decode_body(part));
    min_skipped_depth = part.depth + 1;
  }
  return attached;
}

std::optional<SpamReport> split_spam_report(std::string_view message) {
  const Message parsed = parse_message(message);
  const std::vector<Part>& parts = parsed.parts;
  // If there were additional parts, classifying only the original would skip their content.
  const bool has_report_structure = parts.size() >= 3 && parts[0].type == "multipart/mixed" &&
                                    parts[1].type == "text/plain" && is_marked_original(parts[2]) &&
                                    std::ranges::count(parts, 1U, &Part::depth) == 2;
  if (!has_report_structure ||
      get_local_delivery_fields(parsed.fields).size() < parsed.fields.size())
    return std::nullopt;
  const auto wrapper_size = static_cast<std::size_t>(parts[1].body.end() - message.begin());
  return SpamReport{message.substr(0, wrapper_size), decode_body(parts[2])};
}

}  // namespace chaff::mail
