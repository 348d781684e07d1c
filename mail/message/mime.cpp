#include "mail/message/mime.hpp"

#include <algorithm>
#include <optional>

#include "base/common/ascii.hpp"
#include "mail/message/charset.hpp"
#include "mail/message/delimiters.hpp"
#include "mail/message/encoded_words.hpp"
#include "mail/message/html_tag.hpp"
#include "mail/message/parameters.hpp"
#include "mail/message/transfer_encoding.hpp"

namespace chaff::mail {
namespace {

using ascii::npos;

// Implements RFC 3676 with DelSp=Yes, the only mode that can join two lines inside a word.
std::string join_flowed_lines(std::string_view text) {
  std::string joined;
  std::size_t pending_quote_depth = npos;  // Quote depth of the preceding flowed line, if any.
  while (!text.empty()) {
    std::string_view line = ascii::strip_line_ending(ascii::consume_until(text, '\n'));
    const std::size_t quote_depth = ascii::skip_while(line, 0, [](char c) { return c == '>'; });
    if (quote_depth != pending_quote_depth) {
      if (pending_quote_depth != npos) joined += '\n';
      joined.append(quote_depth, '>');
    }
    line = ascii::strip_prefix(line.substr(quote_depth), " ");
    const bool is_flowed = line.ends_with(' ') && line != "-- ";
    joined += line.substr(0, line.size() - (is_flowed ? 1 : 0));
    if (!is_flowed) joined += '\n';
    pending_quote_depth = is_flowed ? quote_depth : npos;
  }
  return joined;
}

// If the declared boundary is missing or unused, falls back to the first line that starts with "--"
// and is followed by a part header.
std::string find_dash_boundary(const Part& multipart, DelimiterFinder& delimiters,
                               WorkBudget& budget) {
  std::string declared = "--" + multipart.boundary;
  if (!multipart.boundary.empty() && delimiters.find(multipart.body, declared)) return declared;
  if (!budget.try_consume(multipart.body.size() * 2)) return {};
  for (std::string_view remaining = multipart.body; !remaining.empty();) {
    const std::string_view line = ascii::trim_end(ascii::consume_until(remaining, '\n'));
    if (line.starts_with("--") && ascii::istarts_with(remaining, "content-"))
      return std::string(line);
  }
  return {};
}

Part make_part(const Entity& entity, std::string_view default_type, WorkBudget& budget) {
  Part part;
  part.content_type_field = find_field(entity.fields, "content-type");
  part.type = parse_main_value(part.content_type_field);
  if (!part.type.contains('/')) part.type = default_type;
  part.encoding = parse_main_value(find_field(entity.fields, "content-transfer-encoding"));
  part.charset = parse_parameter(part.content_type_field, "charset");
  if (part.type.starts_with("multipart/")) {
    part.boundary = ascii::trim_end(parse_parameter(part.content_type_field, "boundary"));
  }
  part.file_name = parse_parameter(find_field(entity.fields, "content-disposition"), "filename");
  if (part.file_name.empty()) part.file_name = parse_parameter(part.content_type_field, "name");
  // RFC 2047 forbids encoded words here, but they are common in practice.
  if (!part.file_name.empty()) part.file_name = decode_field(part.file_name, budget);
  part.body = entity.body;
  return part;
}

// Mail clients open these attachments by file extension, regardless of the declared type.
void refine_generic_type(Part& part) {
  if (part.type == "application/xhtml+xml") part.type = "text/html";
  if (part.type == "application/ics" || part.type == "text/x-vcalendar")
    part.type = "text/calendar";
  if (part.type != "application/octet-stream") return;
  const std::string name = ascii::to_lower(part.file_name);
  if (name.ends_with(".htm") || name.ends_with(".html")) part.type = "text/html";
  if (name.ends_with(".ics") || name.ends_with(".vcs")) part.type = "text/calendar";
  if (name.ends_with(".svg")) part.type = "image/svg+xml";
  if (name.ends_with(".txt")) part.type = "text/plain";
  if (name.ends_with(".eml")) part.type = "message/rfc822";
}

// Mail clients display the last alternative with a supported text type (RFC 2046 section 5.1.4),
// and any calendar invitation. `parts` holds the alternatives at `depth` and their descendants.
void mark_undisplayed_alternatives(std::span<Part> parts, std::size_t depth) {
  const auto is_supported_text = [](const Part& part) {
    return part.type == "text/plain" || part.type == "text/html";
  };
  const auto last_supported = std::find_if(parts.rbegin(), parts.rend(), is_supported_text);
  if (last_supported == parts.rend()) return;
  const auto is_alternative = [depth](const Part& part) { return part.depth == depth; };
  const auto first = std::prev(std::find_if(last_supported, parts.rend(), is_alternative).base());
  const auto end = std::find_if(last_supported.base(), parts.end(), is_alternative);
  for (auto part = parts.begin(); part != parts.end(); ++part)
    part->is_search_only |= (part < first || part >= end) && part->type != "text/calendar";
}

// Tables and logs are weak evidence of a message's class, and their tokens would outnumber those of
// the sender's text.
void mark_data_files(std::span<Part> parts) {
  const auto is_data_file = [](const Part& part) {
    constexpr auto kDataTypes =
        std::to_array<std::string_view>({"text/csv", "text/tab-separated-values",
                                         "text/comma-separated-values", "text/xml", "text/x-log"});
    constexpr auto kDataExtensions =
        std::to_array<std::string_view>({"csv", "tsv", "log", "json", "xml"});
    const std::size_t dot_offset = part.file_name.rfind('.');
    return std::ranges::contains(kDataTypes, part.type) ||
           (part.type == "text/plain" && dot_offset != npos &&
            std::ranges::contains(kDataExtensions,
                                  ascii::to_lower(part.file_name.substr(dot_offset + 1))));
  };
  if (std::ranges::none_of(parts, [&](const Part& part) {
        return part.has_text && !part.is_search_only && !is_data_file(part) &&
               !ascii::trim(part.body).empty();
      }))
    return;
  for (Part& part : parts) part.is_search_only |= is_data_file(part);
}

class MimeParser {
 public:
  explicit MimeParser(Message& message) : message_(message), delimiters_(message.budget) {}

  void add_entity(const Entity& entity, std::string_view default_type, std::size_t depth) {
    Part part = make_part(entity, default_type, message_.budget);
    refine_generic_type(part);
    part.depth = depth;
    if (depth > 0) part.subject = find_field(entity.fields, "subject");
    const bool is_multipart = part.type.starts_with("multipart/");
    const bool is_message = part.is_message();
    const bool is_too_deep = (is_multipart || is_message) && depth == kMaxPartDepth;
    if (is_too_deep) message_.limits.add(Limit::depth);
    const std::string dash_boundary =
        is_multipart && !is_too_deep ? find_dash_boundary(part, delimiters_, message_.budget) : "";

    // A container that cannot be parsed is treated as text, so that malformed structure hides no
    // words.
    part.has_text = part.type.starts_with("text/") || part.type == "image/svg+xml" || is_too_deep ||
                    (is_multipart && dash_boundary.empty()) ||
                    part.type.ends_with("delivery-status");
    if (part.has_text) part.body = truncate_to_text_limit(part.body);
    message_.parts.push_back(part);
    if (!dash_boundary.empty()) add_children(part, dash_boundary, depth + 1);
    if (is_message && !is_too_deep && check_part_limit()) add_nested_message(part, depth + 1);
  }

 private:
  bool check_part_limit() {
    if (message_.parts.size() < kMaxParts) return true;
    message_.limits.add(Limit::parts);
    return false;
  }

  std::string_view truncate_to_text_limit(std::string_view body) {
    const std::size_t max_bytes = std::max(remaining_text_bytes_, kGuaranteedPartBytes);
    if (body.size() > max_bytes) message_.limits.add(Limit::text);
    body = body.substr(0, max_bytes);
    remaining_text_bytes_ -= std::min(remaining_text_bytes_, body.size());
    return body;
  }

  void add_nested_message(Part part, std::size_t depth) {
    if (part.encoding == "base64" || part.encoding == "quoted-printable") {
      part.body = truncate_to_text_limit(part.body);
      part.body = message_.decoded_messages.emplace_front(decode_body(part));
    }
    add_entity(split_message(part.body, message_.limits), "text/plain", depth);
  }

  void add_children(const Part& multipart, std::string_view dash_boundary, std::size_t depth) {
    const char* child_type = multipart.type == "multipart/digest" ? "message/rfc822" : "text/plain";
    const std::size_t first_child_index = message_.parts.size();
    std::string_view remaining = multipart.body;
    auto delimiter = delimiters_.find(remaining, dash_boundary);
    const std::string_view preamble = remaining.substr(0, delimiter ? delimiter->start : npos);
    while (delimiter && !delimiter->is_closing && check_part_limit()) {
      remaining.remove_prefix(delimiter->end);
      delimiter = delimiters_.find(remaining, dash_boundary);
      const std::string_view child = remaining.substr(0, delimiter ? delimiter->start : npos);
      if (ascii::trim(child).empty()) continue;
      add_entity(split_entity(child, message_.limits), child_type, depth);
    }
    if (message_.parts.size() == first_child_index && check_part_limit()) {
      add_entity({{}, preamble}, "text/plain", depth);
    }
    if (multipart.type == "multipart/alternative")
      mark_undisplayed_alternatives(std::span(message_.parts).subspan(first_child_index), depth);
  }

  Message& message_;
  DelimiterFinder delimiters_;
  std::size_t remaining_text_bytes_ = kMaxTextBytes;
};

}  // namespace

Message parse_message(std::string_view bytes) {
  Message message;
  Entity root_entity = split_message(bytes, message.limits);
  MimeParser(message).add_entity(root_entity, "text/plain", 0);
  if (message.parts.size() > 1) mark_data_files(message.parts);
  message.fields = std::move(root_entity.fields);
  return message;
}

std::string_view Message::get_charset() const {
  const auto part =
      std::ranges::find_if(parts, [](const Part& candidate) { return !candidate.charset.empty(); });
  return part == parts.end() ? std::string_view() : part->charset;
}

std::string decode_body(const Part& part) {
  if (part.encoding == "base64") return decode_base64(part.body);
  if (part.encoding == "quoted-printable") return decode_quoted_printable(part.body);
  if (part.encoding.contains("uue")) return decode_uuencoding(part.body);
  return std::string(part.body);
}

std::string decode_text(const Part& part) {
  std::string bytes = decode_body(part);
  const bool uses_meta_charset = part.type == "text/html" && !is_known_charset(part.charset);
  const std::string charset = uses_meta_charset ? find_meta_charset(bytes) : part.charset;
  std::string text = to_utf8(std::move(bytes), charset);
  const bool is_flowed_with_delsp =
      ascii::iequals(parse_parameter(part.content_type_field, "delsp"), "yes") &&
      ascii::iequals(parse_parameter(part.content_type_field, "format"), "flowed");
  if (is_flowed_with_delsp) return join_flowed_lines(text);
  return text;
}

}  // namespace chaff::mail
