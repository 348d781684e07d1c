#include "mail/message/sender_header.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/common/ascii.hpp"
#include "mail/message/delivery.hpp"
#include "mail/message/domain.hpp"
#include "mail/message/parameters.hpp"

namespace chaff::mail {
namespace {

constexpr std::size_t kMaxReferencedMessageIds = 10;

void parse_from(std::span<const Field> fields, SenderHeader& header) {
  for (AddressEntry& entry : parse_address_fields(fields, {"From"})) {
    if (header.from.address == 0 && !entry.address.empty()) {
      header.from = parse_identity(
          entry, ascii::is_all_ascii(entry.display_name)
                     ? ""
                     : parse_parameter(find_field(fields, "content-type"), "charset"));
    }
    header.from_addresses.push_back(std::move(entry.address));
  }
}

ContactKey parse_foreign_reply_to(std::span<const Field> fields, std::string_view from_domain) {
  ContactKey key = 0;
  for (const AddressEntry& entry : parse_address_fields(fields, {"Reply-To"})) {
    if (!entry.address.empty() && extract_domain(entry.address) != from_domain)
      key += compute_address_key(entry.address);
  }
  return key;
}

ContactKey parse_list_key(std::span<const Field> fields) {
  for (const char* name : {"list-post", "list-id"}) {
    const std::string_view value = find_field(fields, name);
    // RFC 2369 section 3.4 allows "List-Post: NO".
    if (name == std::string_view("list-post") ? value.contains('@') : !value.empty())
      return compute_address_key(value.substr(value.find('<') + 1));
  }
  return 0;
}

ContactKey parse_relay_key(std::span<const Field> fields, const SenderHeader& header) {
  if (header.list != 0) return header.list;
  for (const std::string& address : parse_addresses(find_field(fields, "sender"))) {
    const ContactKey key = compute_address_key(address);
    if (!address.empty() && key != header.from.address) return key;
  }
  return 0;
}

// Appends the keys of the last Message-IDs in `ids`, newest first, up to `kMaxReferencedMessageIds`
// keys in total.
void add_message_ids(std::string_view ids, std::vector<ContactKey>& keys) {
  for (std::size_t start = 0;
       keys.size() < kMaxReferencedMessageIds && (start = ids.rfind('<')) != ascii::npos;
       ids = ids.substr(0, start)) {
    std::string_view id = ids.substr(start + 1);
    id = ascii::trim(ascii::consume_until(id, '>'));
    if (!id.empty()) keys.push_back(compute_message_id_key(id));
  }
}

}  // namespace

std::vector<AddressEntry> parse_address_fields(std::span<const Field> fields,
                                               std::initializer_list<std::string_view> names) {
  std::vector<AddressEntry> entries;
  // A field with no address also counts toward the limit, so that the work is bounded.
  std::size_t field_count = 0;
  for (const Field& field : fields) {
    if (std::ranges::none_of(names, [&](auto name) { return ascii::iequals(field.name, name); }))
      continue;
    entries.append_range(parse_address_entries(field.value) | std::views::as_rvalue);
    if (++field_count + entries.size() >= kMaxAddresses) break;
  }
  return entries;
}

SenderHeader parse_sender_header(std::span<const Field> fields, ExceededLimits limits) {
  SenderHeader header;
  parse_from(fields, header);
  header.is_ambiguous = header.from_addresses.size() > 1 || limits.contains(Limit::header);
  header.foreign_reply_to = parse_foreign_reply_to(fields, header.from.domain);
  std::vector<ContactKey> message_id_keys;
  add_message_ids(find_field(fields, "message-id"), message_id_keys);
  if (!message_id_keys.empty()) header.message_id = message_id_keys.front();
  for (const char* name : {"in-reply-to", "references"})
    add_message_ids(find_field(fields, name), header.referenced_message_ids);
  header.list = parse_list_key(fields);
  header.relay = parse_relay_key(fields, header);
  header.authentication = parse_authentication_fields(fields, header.from.domain);
  header.reported_state = get_reported_state(header.authentication);
  header.receiver = compute_domain_key(find_receiver_domain(fields));
  header.was_delivered_to_sender = std::ranges::any_of(
      parse_address_fields(fields, {"Delivered-To", "X-Original-To", "Envelope-To"}),
      [&](const AddressEntry& entry) {
        return compute_address_key(entry.address) == header.from.address;
      });
  return header;
}

SenderHeader parse_sender_header(std::string_view message) {
  ExceededLimits limits;
  const std::vector<Field> fields = split_message(message, limits).fields;
  return parse_sender_header(fields, limits);
}

}  // namespace chaff::mail
