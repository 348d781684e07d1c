#include "mail/message/correspondence.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "mail/message/address.hpp"
#include "mail/message/encoded_words.hpp"
#include "mail/message/parameters.hpp"

namespace chaff::mail {
namespace {

constexpr std::size_t kMaxSummaryFieldBytes = 300;

constexpr auto kAutoReplyFields =
    std::to_array<std::string_view>({"X-Autoreply", "X-Autorespond", "X-Failed-Recipients"});
constexpr auto kListAddressPatterns = std::to_array<std::string_view>(
    {"@lists.", "@list.", "@listserv.", "@mailman.", "@googlegroups.com", "@groups.io",
     "@freelists.org", "-list@", "-users@", "-devel@", "-dev@", "-discuss@"});

// Checks the markers of RFC 3834 section 5, and common nonstandard ones.
bool has_auto_generated_markers(std::span<const Field> fields, std::string_view sender) {
  const std::string auto_submitted = parse_main_value(find_field(fields, "auto-submitted"));
  const auto has_field = [&](std::string_view name) { return !find_field(fields, name).empty(); };
  return (!auto_submitted.empty() && auto_submitted != "no") ||
         std::ranges::any_of(kAutoReplyFields, has_field) ||
         parse_main_value(find_field(fields, "precedence")) == "auto_reply" ||
         find_field(fields, "return-path") == "<>" ||
         parse_main_value(find_field(fields, "content-type")) == "multipart/report" ||
         sender.starts_with("mailer-daemon@") || sender.starts_with("postmaster@");
}

// RFC 2369 section 3.4: "<mailto:list@example.org>".
ContactKey parse_list_address_key(std::span<const Field> fields) {
  std::string_view list_post = find_field(fields, "list-post");
  ascii::consume_until(list_post, ':');
  const std::string_view address = list_post.substr(0, list_post.find_first_of(">?"));
  return address.contains('@') ? compute_address_key(address) : 0;
}

}  // namespace

Correspondence parse_correspondence(std::string_view message, Direction direction,
                                    std::optional<SenderHeader> sender_header) {
  ExceededLimits limits;
  const std::vector<Field> fields = split_message(message, limits).fields;
  Correspondence result{sender_header ? std::move(*sender_header)
                                      : parse_sender_header(fields, limits)};
  const bool has_one_sender = result.from_addresses.size() == 1;
  if (has_one_sender && result.reported_state != AuthenticationState::failed)
    result.sender = result.from.address;

  result.list_address = parse_list_address_key(fields);
  result.is_probable_list_post =
      result.list != 0 || !find_field(fields, "mail-followup-to").empty();
  for (const AddressEntry& entry : parse_address_fields(fields, {"To", "Cc", "Bcc"})) {
    if (entry.address.empty()) continue;
    result.is_probable_list_post |= std::ranges::any_of(
        kListAddressPatterns, [&](auto pattern) { return entry.address.contains(pattern); });
    result.recipients.push_back(compute_address_key(entry.address));
    if (direction == Direction::sent)
      result.recipient_identities.push_back(parse_identity(entry, {}));
  }
  result.is_auto_generated = has_auto_generated_markers(
      fields, has_one_sender ? std::string_view(result.from_addresses.front()) : "");
  result.was_redirected = !find_field(fields, "resent-from").empty();
  return result;
}

MessageSummary parse_message_summary(std::string_view message) {
  ExceededLimits limits;
  WorkBudget budget;
  const std::vector<Field> fields = split_message(message, limits).fields;
  const auto get_field_text = [&](std::string_view name) {
    std::string decoded = decode_field(find_field(fields, name), budget);
    std::ranges::replace(decoded, '\t', ' ');
    return std::string(utf8::truncate_to_bytes(decoded, kMaxSummaryFieldBytes));
  };
  return {get_field_text("from"), get_field_text("subject")};
}

}  // namespace chaff::mail
