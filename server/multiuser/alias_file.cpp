#include "server/multiuser/alias_file.hpp"

#include <algorithm>
#include <format>
#include <string_view>

#include "base/common/ascii.hpp"
#include "base/common/error.hpp"
#include "mail/mailbox/text_file.hpp"

namespace chaff::multiuser {
namespace {

bool is_address_separator(char c) { return c == ',' || ascii::is_space(c); }

// Stops at a comment. Removes quotes and angle brackets, and keeps separators between quotes.
std::vector<std::string> split_addresses(std::string_view line) {
  std::vector<std::string> addresses;
  for (std::size_t offset = ascii::skip_while(line, 0, is_address_separator);
       offset < line.size() && line[offset] != '#';
       offset = ascii::skip_while(line, offset, is_address_separator)) {
    std::string address;
    for (bool is_quoted = false;
         offset < line.size() && (is_quoted || !is_address_separator(line[offset])); ++offset) {
      if (line[offset] == '"') is_quoted = !is_quoted;
      if (!std::string_view("\"<>").contains(line[offset]))
        address += ascii::to_lower_char(line[offset]);
    }
    if (!address.empty()) addresses.push_back(std::move(address));
  }
  return addresses;
}

std::vector<AliasEntry> parse_alias_entries(const std::string& path, std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  std::vector<AliasEntry> entries;
  for (std::size_t line_number = 1; !text.empty(); ++line_number) {
    // Concatenated files have a byte order mark at the start of each part.
    const std::string_view line =
        ascii::strip_prefix(ascii::consume_until(text, '\n'), ascii::kByteOrderMark);
    std::vector<std::string> addresses = split_addresses(line);
    if (addresses.empty()) continue;
    for (const std::string& address : addresses) {
      if (address.contains('\0') || address.contains(kNoBreakSpace))
        throw mailbox::make_line_error(
            path, line_number,
            "contains a NUL byte or a no-break space: expected UTF-8 text with spaces or tabs");
    }
    if (!ascii::is_space(line.front())) {
      entries.push_back({std::move(addresses.front()), {}, line_number});
      addresses.erase(addresses.begin());
    } else if (entries.empty()) {
      throw mailbox::make_line_error(path, line_number,
                                     "starts with whitespace, but there is no entry to continue");
    }
    entries.back().targets.append_range(addresses);
  }
  return entries;
}

}  // namespace

std::vector<AliasEntry> read_alias_file(const std::string& path) {
  try {
    const std::string text = mailbox::read_text_file(path, {});
    if (text.size() > kMaxAliasFileBytes)
      throw Error(ErrorKind::config, path,
                  std::format("has {} bytes: the limit is {}", text.size(), kMaxAliasFileBytes));
    std::vector<AliasEntry> entries = parse_alias_entries(path, text);
    for (const auto& [pattern, targets, line_number] : entries) {
      // The last two are the formats of aliases(5) and regexp_table(5).
      if (targets.empty() || pattern.ends_with(':') || pattern.starts_with('/'))
        throw mailbox::make_line_error(
            path, line_number,
            std::format(
                "invalid entry {:.100?}: expected ADDRESS TARGET[, TARGET...], as in virtual(5)",
                pattern));
    }
    return entries;
  } catch (const Error& error) {
    throw Error(ErrorKind::config, std::string("--aliases ") + error.what());
  }
}

}  // namespace chaff::multiuser
