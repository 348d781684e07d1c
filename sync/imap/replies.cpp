#include "sync/imap/replies.hpp"

#include <ctime>

#include "sync/imap/limits.hpp"

namespace chaff::imap {
namespace {

std::int64_t parse_internal_date(const std::string& text) {
  std::tm date_fields{};
  if (::strptime(text.c_str(), " %d-%b-%Y %H:%M:%S %z", &date_fields) == nullptr) return 0;
  const std::int64_t utc_offset = date_fields.tm_gmtoff;
  return ::timegm(&date_fields) - utc_offset;
}

}  // namespace

UidSet::UidSet(std::string_view text) {
  std::vector<std::pair<Uid, Uid>> parsed_ranges;
  while (!text.empty() && parsed_ranges.size() < kMaxMessages) {
    std::string_view range = ascii::consume_until(text, ',');
    const auto first = ascii::parse_number<Uid>(ascii::consume_until(range, ':'));
    const auto last = range.empty() ? first : ascii::parse_number<Uid>(range);
    if (first && last) parsed_ranges.emplace_back(std::minmax(*first, *last));
  }
  std::ranges::sort(parsed_ranges);
  for (const auto& [first, last] : parsed_ranges) {
    if (ranges_.empty() || first > ranges_.back().second) ranges_.emplace_back(first, last);
    ranges_.back().second = std::max(ranges_.back().second, last);
  }
}

bool UidSet::contains(Uid uid) const {
  const auto range = std::ranges::lower_bound(ranges_, uid, {}, &std::pair<Uid, Uid>::second);
  return range != ranges_.end() && range->first <= uid;
}

std::uint64_t UidSet::size() const {
  std::uint64_t uid_count = 0;
  for (const auto& [first, last] : ranges_) uid_count += std::uint64_t{last} - first + 1;
  return uid_count;
}

std::string format_uid_set(std::span<const Uid> uids) {
  std::string text;
  for (std::size_t index = 0; index < uids.size(); ++index) {
    const std::size_t range_start = index;
    while (index + 1 < uids.size() && uids[index + 1] == uids[index] + 1) ++index;
    if (range_start > 0) text += ',';
    text += std::to_string(uids[range_start]);
    if (index > range_start) text.append(":").append(std::to_string(uids[index]));
  }
  return text;
}

std::optional<ListedFolder> parse_list_response(const Response& response) {
  const std::vector<Value>& values = response.values;
  if (!response.has_name("LIST") || values.size() < 3) return std::nullopt;
  ListedFolder folder{values[2].to_string()};
  if (!values[1].is_atom("NIL"))
    folder.separator = ascii::get_byte_or_nul(values[1].to_string(), 0);
  for (const Value& attribute : values[0].items) {
    constexpr std::size_t kMaxAttributes = 32;
    if (folder.attributes.size() < kMaxAttributes)
      folder.attributes.push_back(ascii::to_lower(attribute.bytes.substr(0, 32)));
  }
  return folder;
}

std::vector<std::string> parse_shared_namespace_prefixes(const Response& response) {
  std::vector<std::string> prefixes;
  // Skips the first of the three lists, which is the personal namespace (RFC 2342 section 5).
  for (std::size_t i = 1; response.has_name("NAMESPACE") && i < response.values.size(); ++i) {
    for (const Value& namespace_entry : response.values[i].items) {
      if (!namespace_entry.items.empty() && !namespace_entry.items[0].bytes.empty())
        prefixes.push_back(namespace_entry.items[0].to_string());
    }
  }
  return prefixes;
}

void FolderStatus::apply_response(const Response& response) {
  if (response.has_name("EXISTS")) message_count = response.number;
  const bool is_status = response.has_name("STATUS") && !response.values.empty();
  if (!is_status && !response.has_name("OK")) return;
  const auto read_status_item = [&]<typename Number>(std::string_view name, Number& number) {
    const Value* value =
        find_value_by_name(is_status ? response.values.back().items : response.values, name);
    if (value != nullptr) number = value->to_number<Number>();
  };
  read_status_item("UIDVALIDITY", uid_validity);
  read_status_item("UIDNEXT", next_uid);
  read_status_item("MESSAGES", message_count);
  read_status_item("HIGHESTMODSEQ", modseq);
}

std::optional<FetchedMessage> parse_fetch_response(const Response& response) {
  if (!response.has_name("FETCH") || response.values.empty()) return std::nullopt;
  const std::vector<Value>& items = response.values[0].items;
  const Value* uid = find_value_by_name(items, "UID");
  if (uid == nullptr || uid->to_number<Uid>() == 0) return std::nullopt;
  FetchedMessage result{uid->to_number<Uid>(), find_value_by_name(items, "FLAGS")};
  for (const char* name : {"BODY[]<0>", "BODY[]"}) {
    const Value* body = find_value_by_name(items, name);
    if (body != nullptr && !body->is_atom("NIL")) result.body = body;
  }
  if (const Value* internal_date = find_value_by_name(items, "INTERNALDATE"))
    result.arrival_time = parse_internal_date(internal_date->to_string());
  return result;
}

}  // namespace chaff::imap
