#include "mail/mailbox/takeout.hpp"

#include <set>

#include "base/common/ascii.hpp"
#include "mail/message/encoded_words.hpp"
#include "mail/message/header.hpp"

namespace chaff::mailbox {
namespace {

// Matches "From 1826259434@xxx Tue Mar 11 01:31:25 +0000 2025". A sender can choose the address,
// but delivery agents write no time zone before the year.
bool has_takeout_separator(std::string_view message) {
  if (!message.starts_with("From ")) return false;
  const std::size_t id_end = ascii::skip_while(message, 5, ascii::is_digit);
  if (id_end == 5 || !message.substr(id_end).starts_with("@xxx ")) return false;
  std::string_view line = ascii::trim_end(ascii::get_first_line(message));
  line = line.substr(0, line.rfind(' '));
  const std::string_view zone = line.substr(line.rfind(' ') + 1);
  return zone.size() == 5 && (zone.starts_with('+') || zone.starts_with('-'));
}

// Encoded words span the commas, so `value` is decoded first. A label with a comma is quoted.
std::vector<std::string> split_label_field(std::string_view value) {
  mail::WorkBudget budget;
  std::vector<std::string> labels(1);
  bool is_quoted = false;
  for (const char c : mail::decode_field(value, budget)) {
    if (c == '"') {
      is_quoted = !is_quoted;
    } else if (c == ',' && !is_quoted) {
      labels.emplace_back();
    } else {
      labels.back() += c;
    }
  }
  for (std::string& label : labels) label = std::string(ascii::trim(label));
  // "IMAP_" labels are keywords that mail clients set, often automatically.
  std::erase_if(
      labels, [](const std::string& label) { return label.empty() || label.starts_with("IMAP_"); });
  return labels;
}

}  // namespace

std::optional<std::vector<std::string>> parse_takeout_labels(std::string_view message) {
  if (!has_takeout_separator(message)) return std::nullopt;
  mail::ExceededLimits limits;
  const std::vector<mail::Field> fields = mail::split_message(message, limits).fields;
  const auto has_field_at = [&fields](std::size_t index, std::string_view name) {
    return index < fields.size() && ascii::iequals(fields[index].name, name);
  };
  const bool has_thread_id = has_field_at(0, "X-GM-THRID");
  const std::size_t label_index = has_thread_id ? 1 : 0;
  if (has_field_at(label_index, "X-Gmail-Labels"))
    return split_label_field(fields[label_index].value);
  if (has_thread_id) return std::vector<std::string>{};
  return std::nullopt;
}

MailRole get_takeout_role(const std::vector<std::string>& labels,
                          const std::vector<RoleSetting>& settings) {
  using enum MailRole;
  std::set<MailRole> roles;
  bool is_configured_spam = false;
  for (const std::string& label : labels) {
    const MailFolder folder = parse_folder_name(label + '/');  // A dot is not a separator.
    const auto configured_role = find_configured_role(folder, settings);
    is_configured_spam = is_configured_spam || configured_role == spam;
    // "Chat" marks transcripts, which are not mail.
    const MailRole default_role = label == "Chat" ? excluded : get_mail_role(folder, {});
    roles.insert(configured_role.value_or(default_role));
  }
  if (roles.contains(excluded)) return excluded;
  // Gmail's Spam is never in the inbox, so such a message has a user's label, such as "Bulk".
  if (roles.contains(spam)) return roles.contains(ham) && !is_configured_spam ? excluded : spam;
  if (roles.contains(suspect)) return excluded;
  // Gmail also labels incoming mail as Sent if it has the user's address, which may be forged.
  return roles.contains(sent) && !roles.contains(ham) ? sent : ham;
}

}  // namespace chaff::mailbox
