#include "mail/mailbox/mbox.hpp"

#include <cstring>

#include "base/common/ascii.hpp"
#include "base/common/byte_block.hpp"
#include "mail/message/header.hpp"

namespace chaff::mailbox {
namespace {

using ascii::npos;

// Enough for a separator and the following line.
constexpr std::size_t kSeparatorLookaheadBytes = 2048;

std::size_t get_preamble_size(std::string_view prefix) {
  const std::size_t bom_size = prefix.starts_with(ascii::kByteOrderMark) ? 3 : 0;
  return ascii::skip_while(prefix, bom_size, [](char c) { return c == '\r' || c == '\n'; });
}

// Some writers do not escape "From " in bodies, and some omit the empty line before a separator. A
// separator is therefore recognized by its syntax and by the header that follows it.
bool is_message_start(std::string_view text) {
  const std::string_view line = ascii::get_first_line(text.substr(0, kSeparatorLookaheadBytes));
  if (!mail::is_mbox_separator(line)) return false;
  const std::string_view following_text =
      ascii::strip_prefix(text.substr(line.size()), ascii::kByteOrderMark);
  if (!mail::parse_field_name(following_text).empty() || following_text.starts_with(">From "))
    return true;
  // A message may have no header. In that case the separator must have the standard form "From
  // SENDER ... hh:mm:ss YEAR".
  const std::string_view trimmed_line = ascii::trim_end(line);
  return trimmed_line.size() > 30 && trimmed_line[trimmed_line.size() - 8] == ':' &&
         trimmed_line[trimmed_line.size() - 11] == ':' &&
         ascii::parse_number<unsigned>(trimmed_line.substr(trimmed_line.size() - 4));
}

std::size_t find_from_line(std::string_view text, std::size_t start_offset) {
  for (std::size_t offset = find_short_substring(text, "From ", start_offset); offset != npos;
       offset = find_short_substring(text, "From ", offset + 1)) {
    if (offset > 0 && text[offset - 1] == '\n') return offset;
  }
  return npos;
}

std::string_view strip_final_empty_line(std::string_view message) {
  const std::string_view trimmed = ascii::strip_line_ending(message);
  return trimmed.ends_with('\n') ? trimmed : message;
}

}  // namespace

bool is_mbox(std::string_view prefix) {
  prefix.remove_prefix(get_preamble_size(prefix));
  return mail::is_mbox_separator(ascii::get_first_line(prefix));
}

std::string_view get_hidden_message_reason(std::string_view message) {
  // Clients write these fields first, or in a header of a few lines.
  const std::string_view header = message.substr(0, kSeparatorLookaheadBytes / 2);
  constexpr std::string_view kStatusField = "\nX-Mozilla-Status: ";
  if (const std::size_t offset = header.find(kStatusField); offset < header.find("\nReceived:")) {
    constexpr int kExpungedFlag = 0x8;
    const int flags =
        ascii::parse_hex_digit(ascii::get_byte_or_nul(header, offset + kStatusField.size() + 3));
    const bool is_in_header = offset < std::min(header.find("\n\n"), header.find("\n\r\n"));
    if (is_in_header && flags > 0 && (flags & kExpungedFlag) != 0) return "deleted in Thunderbird";
  }
  if (header.starts_with("From MAILER") && header.contains("\nX-IMAP: ")) {
    return "an IMAP server's folder data";
  }
  return {};
}

MboxReader::MboxReader(Input& input, std::size_t max_message_bytes)
    : input_(input), max_message_bytes_(max_message_bytes) {
  input_.skip(get_preamble_size(input_.peek(kSeparatorLookaheadBytes)));
}

// Returns the offset of the next message or of the end of the file, or `std::nullopt` if that
// exceeds the size limit.
std::optional<std::size_t> MboxReader::find_message_end(std::size_t start_offset) {
  while (start_offset < max_message_bytes_) {
    std::string_view text = input_.peek(start_offset + kSeparatorLookaheadBytes);
    const std::size_t offset = find_from_line(text, start_offset);
    if (offset == npos) {
      if (text.size() < start_offset + kSeparatorLookaheadBytes) return text.size();
      start_offset = text.size() - std::strlen("From");
    } else {
      text = input_.peek(offset + kSeparatorLookaheadBytes);
      if (is_message_start(text.substr(offset))) return offset;
      start_offset = offset + 1;
    }
  }
  return std::nullopt;
}

// The mboxcl2 dialect escapes nothing, so a body may contain what looks like a complete message.
// Content-Length is trusted only if it points exactly to another separator or to the end of the
// file.
std::size_t MboxReader::find_end_by_content_length(std::size_t first_candidate) {
  const std::string_view message = input_.peek(0).substr(0, first_candidate);
  mail::ExceededLimits limits;
  const mail::Entity entity = mail::split_message(message, limits);
  const auto content_length =
      ascii::parse_number<std::size_t>(find_field(entity.fields, "content-length"));
  if (!content_length || *content_length <= entity.body.size() ||
      *content_length >= mail::kMaxMessageBytes) {
    return first_candidate;
  }
  const std::size_t declared_end = message.size() - entity.body.size() + *content_length;
  const std::string_view text = input_.peek(declared_end + kSeparatorLookaheadBytes);
  if (text.size() < declared_end) return first_candidate;
  const std::size_t end_offset = declared_end + get_preamble_size(text.substr(declared_end, 4));
  return end_offset == text.size() || is_message_start(text.substr(end_offset)) ? end_offset
                                                                                : first_candidate;
}

std::optional<std::string_view> MboxReader::read_next_message() {
  input_.skip(consumed_bytes_);
  if (input_.peek(1).empty()) return std::nullopt;
  auto end_offset = find_message_end(1);
  const bool is_within_limit = end_offset.has_value();
  if (!is_within_limit)
    truncated_message_ = input_.peek(max_message_bytes_).substr(0, max_message_bytes_);
  while (!end_offset) {
    input_.skip(max_message_bytes_ - kSeparatorLookaheadBytes);
    end_offset = find_message_end(1);
  }
  const bool has_more_input = is_within_limit && input_.peek(*end_offset + 1).size() > *end_offset;
  consumed_bytes_ = has_more_input ? find_end_by_content_length(*end_offset) : *end_offset;
  const std::string_view text = input_.peek(consumed_bytes_ + 1);
  is_at_end_ = text.size() == consumed_bytes_;
  last_raw_message_ = is_within_limit ? text.substr(0, consumed_bytes_) : "";
  return is_within_limit ? strip_final_empty_line(last_raw_message_) : truncated_message_;
}

}  // namespace chaff::mailbox
