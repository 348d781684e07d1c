#include "mail/mailbox/mail_file.hpp"

#include <unistd.h>

#include <format>

#include "base/common/ascii.hpp"
#include "mail/mailbox/decompress.hpp"
#include "mail/mailbox/directory.hpp"
#include "mail/mailbox/mbox.hpp"
#include "mail/message/header.hpp"

namespace chaff::mailbox {
namespace {

constexpr std::size_t kPrefixBytes = 512;

// An .emlx file consists of a line with the message's length, the message, and a property list.
std::string_view strip_emlx_wrapper(std::string_view bytes) {
  if (!ascii::is_digit(ascii::get_byte_or_nul(bytes, 0))) return bytes;
  const std::string_view line = ascii::get_first_line(bytes);
  const auto message_size = ascii::parse_number<std::size_t>(ascii::trim(line));
  const std::string_view remaining = bytes.substr(line.size());
  if (!message_size ||
      mail::parse_field_name(remaining.substr(mail::get_from_line_size(remaining))).empty())
    return bytes;
  // The length is wrong if the line endings were converted, so the property list's offset takes
  // precedence.
  const std::size_t plist_offset = remaining.rfind("<?xml");
  const bool has_plist =
      plist_offset != ascii::npos && remaining.substr(plist_offset).contains("<plist");
  return remaining.substr(0, has_plist ? plist_offset : *message_size);
}

// Text in any mail charset has few control characters other than whitespace, ESC, SO and SI.
bool is_binary(std::string_view prefix) {
  prefix = prefix.substr(0, kPrefixBytes);
  const std::string_view before_nul = prefix.substr(0, prefix.find('\0'));
  if (mail::parse_field_name(before_nul).size() >= 2 || is_mbox(before_nul)) return false;
  const auto control_count = std::ranges::count_if(prefix, [](char c) {
    return ascii::is_ascii(c) && c < ' ' && !ascii::is_space(c) && c != '\x1B' && c != '\x0E' &&
           c != '\x0F';
  });
  return before_nul.size() < prefix.size() || control_count * 25 > std::ssize(prefix) ||
         prefix.starts_with("%PDF-");
}

// A dbox file's first line has a version, the size of a message header and a timestamp, as in "2
// M1e C6b392185".
bool is_dbox(std::string_view prefix) {
  std::string_view line = ascii::consume_until(prefix, '\n');
  return ascii::parse_number<int>(ascii::consume_until(line, ' ')) &&
         ascii::consume_until(line, ' ').starts_with('M') && line.starts_with('C') &&
         (prefix.empty() || prefix.starts_with("\1\2"));
}

// Returns the error text for an unsupported format that would otherwise be parsed as one message;
// empty if the format is supported.
std::string_view get_unsupported_format_reason(std::string_view prefix) {
  if (prefix.starts_with("\xFF\xFE") || prefix.starts_with("\xFE\xFF"))
    return "is in UTF-16, which is not valid for mail; convert it to UTF-8";
  if (is_dbox(prefix))
    return "is in Dovecot's sdbox or mdbox format; use chaff-imap to read it through Dovecot";
  if (prefix.starts_with("Dovecot-LZ4") || prefix.starts_with("CRYPTED\3\7"))
    return "is compressed with lz4 or encrypted by Dovecot; use chaff-imap to read it through "
           "Dovecot";
  if (prefix.starts_with("\1\1\1\1")) return "is an MMDF mailbox; convert it to an mbox";
  if (prefix.starts_with("BABYL OPTIONS")) return "is a Babyl mailbox; convert it to an mbox";
  const std::string_view trimmed_line = ascii::trim_end(ascii::get_first_line(prefix));
  const bool is_header = is_mbox(trimmed_line.substr(0, trimmed_line.find('\r'))) ||
                         !mail::parse_field_name(trimmed_line).empty();
  const bool has_bare_cr =
      is_header && trimmed_line.contains("\r\r") && ascii::get_first_line(prefix) == prefix;
  return has_bare_cr ? "has a bare CR for each line end; convert them to LF" : "";
}

// "FILE:N" names the Nth message of an mbox, as `scan` prints it. Returns N, or 0 for a plain path.
std::size_t parse_message_number(std::string_view path) {
  return ascii::parse_number<std::size_t>(
             path.substr(std::min(strip_message_number(path).size() + 1, path.size())))
      .value_or(0);
}

bool has_multiple_messages(std::string_view bytes) {
  Input input(bytes);
  MboxReader mbox(input);
  return is_mbox(bytes) && mbox.read_next_message() && !mbox.is_at_end();
}

// Returns a file's messages one at a time, so that read errors can be distinguished from the
// receiver's exceptions.
class MailFileReader {
 public:
  MailFileReader(const std::string& path, FileOrigin origin)
      : path_(path), origin_(origin), input_(open_decompressed(path)) {
    const std::string_view prefix = input_.peek(kPrefixBytes);
    if (const auto reason = get_unsupported_format_reason(prefix); !reason.empty())
      throw Error(ErrorKind::invalid_data, std::format("{}: {}", path, reason));
    if (origin == FileOrigin::user_specified &&
        (path.ends_with(".csv") || path.ends_with(".tsv"))) {
      throw Error(ErrorKind::usage, path + ": is a table; specify it with --table");
    }
    const bool may_be_mbox = origin == FileOrigin::user_specified ||
                             origin == FileOrigin::message_or_mbox ||
                             origin == FileOrigin::in_directory;
    if (prefix.empty() && origin != FileOrigin::single_message) skip_reason_ = "an empty file";
    if (origin != FileOrigin::single_message && is_binary(prefix)) {
      if (origin != FileOrigin::in_directory)
        throw Error(ErrorKind::invalid_data, path + ": is a binary file, not mail");
      skip_reason_ = "a binary file";
    }
    if (may_be_mbox && is_mbox(prefix)) mbox_.emplace(input_);
  }

  std::optional<Item> read_next_item() {
    if (!mbox_) {
      if (message_count_++ > 0) return std::nullopt;
      return Item{.name = path_, .bytes = peek_message(input_), .is_whole_file = path_ != "-"};
    }
    const auto bytes = mbox_->read_next_message();
    if (!bytes) return std::nullopt;
    const bool is_only_message = ++message_count_ == 1 && mbox_->is_at_end();
    item_name_ = is_only_message ? path_ : std::format("{}:{}", path_, message_count_);
    skip_reason_ = get_hidden_message_reason(*bytes);
    return Item{.name = item_name_,
                .bytes = *bytes,
                .is_whole_file = is_only_message && !is_mailbox_by_name()};
  }

  [[nodiscard]] std::uint64_t get_position() const { return input_.get_file_position(); }

  /// Returns why the last item must be skipped; empty if it is mail.
  [[nodiscard]] std::string_view get_skip_reason() const { return skip_reason_; }

 private:
  // A file with one "From " line may be a saved message, or a mailbox that currently contains one
  // message. Saved messages have a numeric name or an extension, whereas mailboxes have descriptive
  // names.
  [[nodiscard]] bool is_mailbox_by_name() const {
    if (path_.ends_with(".eml") || path_.ends_with(".txt") || path_.ends_with(".msg")) return false;
    const std::string_view name = std::string_view(path_).substr(path_.rfind('/') + 1);
    const bool is_numbered = ascii::is_digit(name.front()) || name.starts_with("msg");
    return origin_ == FileOrigin::user_specified || !is_numbered || name.ends_with("mbox") ||
           get_file_size(path_ + ".msf") > 0;
  }

  const std::string& path_;
  FileOrigin origin_;
  Input input_;
  std::optional<MboxReader> mbox_;
  std::string item_name_;
  std::string_view skip_reason_;
  std::size_t message_count_ = 0;
};

}  // namespace

std::string_view strip_message_number(std::string_view path) {
  const std::size_t colon_offset = path.rfind(':');
  const bool has_number = colon_offset != ascii::npos &&
                          ascii::parse_number<std::size_t>(path.substr(colon_offset + 1)) > 0U;
  return has_number && ::access(std::string(path).c_str(), F_OK) != 0 ? path.substr(0, colon_offset)
                                                                      : path;
}

std::string_view peek_message(Input& input) {
  return strip_emlx_wrapper(
      input.peek(mail::kMaxBufferedMessageBytes).substr(0, mail::kMaxBufferedMessageBytes));
}

void read_mail_file(const std::string& source, FileOrigin origin, std::optional<Label> label,
                    Receiver& receiver) {
  const std::size_t requested_number =
      origin == FileOrigin::user_specified ? parse_message_number(source) : 0;
  const std::string path(requested_number > 0 ? strip_message_number(source) : source);
  std::optional<MailFileReader> reader;
  std::size_t message_count = 0;
  for (std::uint64_t position = 0; requested_number == 0 || message_count < requested_number;
       position = reader->get_position()) {
    std::optional<Item> item;
    try {
      if (!reader)
        reader.emplace(path, path == "-" && origin == FileOrigin::user_specified
                                 ? FileOrigin::in_list
                                 : origin);
      item = reader->read_next_item();
    } catch (const Error& error) {
      if (origin <= FileOrigin::single_message) throw;
      if (origin == FileOrigin::in_maildir && error.get_kind() == ErrorKind::not_found)
        return receiver.on_skipped(path, kMovedConcurrentlyReason);
      return receiver.on_file_error(error);
    }
    if (!item && requested_number > 0)
      throw Error(ErrorKind::not_found,
                  std::format("{}: there are only {} messages", source, message_count));
    if (!item) return;
    if (++message_count < requested_number) continue;
    if (path == "-" && origin == FileOrigin::user_specified && has_multiple_messages(item->bytes)) {
      receiver.on_skipped(
          "standard input",
          "message separators: - is read as one message; use /dev/stdin for an mbox");
    }
    item->label = label;
    item->path_length = path.size();
    item->stored_bytes = reader->get_position() - position;
    if (reader->get_skip_reason().empty()) {
      receiver.on_item(*item);
    } else {
      receiver.on_skipped(item->name, reader->get_skip_reason());
    }
  }
}

}  // namespace chaff::mailbox
