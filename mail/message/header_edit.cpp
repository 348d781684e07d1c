#include "mail/message/header_edit.hpp"

#include <string>

#include "base/common/ascii.hpp"

namespace chaff::mail {
namespace {

using Writer = std::function<void(std::string_view)>;

// Large enough to hold any field's name and colon.
constexpr std::size_t kLineStartBytes = 1024;
constexpr std::size_t kLineEndBytes = 4;
// Maximum number of bytes searched for the insertion offset of the new fields.
constexpr std::size_t kMaxInsertionSearchBytes = std::size_t{1} << 20;

// Skips indented lines: after the new field they would become its continuation, and be removed with
// it by the next edit.
std::size_t find_insertion_offset(std::string_view prefix) {
  std::size_t offset = get_from_line_size(prefix);
  while (ascii::is_blank(ascii::get_byte_or_nul(prefix, offset))) {
    const std::string_view line = ascii::get_first_line(prefix.substr(offset));
    if (!line.ends_with('\n')) break;
    offset += line.size();
  }
  return offset;
}

// A "From " line often ends in LF in a CRLF message, so the line at `offset` determines the line
// ending.
std::string_view detect_line_ending(std::string_view prefix, std::size_t offset) {
  std::string_view line = ascii::get_first_line(prefix.substr(offset));
  if (!line.ends_with('\n')) line = ascii::get_first_line(prefix);
  return line.ends_with("\r\n") ? "\r\n" : "\n";
}

// Copies a line's content, and leaves its line ending unread.
void copy_line_content(Input& message, const Writer& write) {
  for (;;) {
    const std::string_view buffered = message.peek(1);
    const std::size_t size =
        ascii::skip_while(buffered, 0, [](char c) { return c != '\r' && c != '\n'; });
    write(buffered.substr(0, size));
    message.skip(size);
    if (buffered.empty() || size < buffered.size()) return;
  }
}

// Returns the line ending at the start of `text`, including all CRs before an LF.
std::string_view get_leading_line_ending(std::string_view text) {
  const std::size_t cr_count = ascii::skip_while(text, 0, [](char c) { return c == '\r'; });
  return text.substr(0, ascii::get_byte_or_nul(text, cr_count) == '\n'
                            ? cr_count + 1
                            : std::min<std::size_t>(cr_count, 1));
}

// Returns an empty view if `line` does not start a field.
std::string_view parse_field_name_leniently(std::string_view line) {
  const std::size_t size = ascii::skip_while(line, 0, [](char c) { return c > ' ' && c != ':'; });
  const bool has_colon =
      ascii::get_byte_or_nul(line, ascii::skip_while(line, size, ascii::is_blank)) == ':';
  return line.substr(0, has_colon ? size : 0);
}

}  // namespace

// Copies up to the first empty line, even past a malformed line, as delivery agents do. Some
// parsers end a line at a bare CR and some do not, so a field is removed if either kind would parse
// it, but only the bytes that both would include in it.
void copy_filtered_header(Input& message, bool (*should_remove)(std::string_view name),
                          const Writer& write) {
  const Writer discard = [](std::string_view) {};
  bool is_in_removed_field = false;
  bool follows_bare_cr = false;
  bool wrote_bare_cr = false;
  bool has_cr_terminated_header = false;
  for (;;) {
    const std::string_view line = message.peek(kLineStartBytes).substr(0, kLineStartBytes);
    const bool is_empty = line.starts_with('\n') || line.starts_with("\r\n");
    if (line.empty() || (is_empty && !follows_bare_cr)) return;
    has_cr_terminated_header = has_cr_terminated_header || line.starts_with('\r');
    const bool is_last_line =
        line.size() < kLineStartBytes && !line.contains('\n') && !line.contains('\r');
    // An indented, unterminated last line is the only one that `find_insertion_offset` cannot skip.
    const bool is_continuation = ascii::is_blank(line[0]) && !is_last_line;
    if (!is_continuation)
      is_in_removed_field = should_remove(parse_field_name_leniently(line)) &&
                            !(wrote_bare_cr && has_cr_terminated_header);
    copy_line_content(message, is_in_removed_field ? discard : write);
    const std::string_view line_ending =
        get_leading_line_ending(message.peek(kLineEndBytes).substr(0, kLineEndBytes));
    follows_bare_cr = line_ending == "\r";
    if (!is_in_removed_field) {
      write(line_ending);
      wrote_bare_cr = follows_bare_cr;
    } else if (wrote_bare_cr && line_ending.ends_with('\n')) {
      // The line that contained the removed field still needs its line ending.
      write("\n");
      wrote_bare_cr = false;
    }
    message.skip(line_ending.size());
  }
}

void copy_with_header_edit(Input& message, const HeaderEdit& edit, const Writer& write) {
  const std::string_view prefix =
      message.peek(kMaxInsertionSearchBytes).substr(0, kMaxInsertionSearchBytes);
  std::size_t offset = find_insertion_offset(prefix);
  write(prefix.substr(0, offset));
  for (const auto& [name, value] : edit.fields)
    write(std::string(name).append(": ").append(value).append(detect_line_ending(prefix, offset)));
  if (prefix.substr(offset).starts_with(ascii::kByteOrderMark)) {
    write(ascii::kByteOrderMark);
    offset += ascii::kByteOrderMark.size();
  }
  message.skip(offset);
  copy_filtered_header(message, edit.should_remove, write);
  for (std::string_view remaining = message.peek(1); !remaining.empty();
       remaining = message.peek(1)) {
    write(remaining);
    message.skip(remaining.size());
  }
}

}  // namespace chaff::mail
