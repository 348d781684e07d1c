// GMime as the oracle for which bytes of a message are text.

#include <gmime/gmime.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/common/ascii.hpp"
#include "mail/message/mime.hpp"
#include "support.hpp"

namespace chaff::test {
namespace {

template <typename Object>
auto wrap_gobject(Object* object) {
  return std::unique_ptr<Object, void (*)(void*)>(object, g_object_unref);
}

// NOLINTBEGIN: GLib's macros
void append_text(GMimeObject* object, std::string& text) {
  if (GMIME_IS_MULTIPART(object)) {
    GMimeMultipart* multipart = GMIME_MULTIPART(object);
    for (int i = 0; i < g_mime_multipart_get_count(multipart); ++i) {
      append_text(g_mime_multipart_get_part(multipart, i), text);
    }
  } else if (GMIME_IS_MESSAGE_PART(object)) {
    GMimeMessage* nested_message = g_mime_message_part_get_message(GMIME_MESSAGE_PART(object));
    if (nested_message != nullptr) append_text(g_mime_message_get_mime_part(nested_message), text);
  } else if (GMIME_IS_TEXT_PART(object) && g_mime_part_get_content(GMIME_PART(object)) != nullptr) {
    const auto stream = wrap_gobject(g_mime_stream_mem_new());
    g_mime_data_wrapper_write_to_stream(g_mime_part_get_content(GMIME_PART(object)), stream.get());
    const GByteArray* bytes = g_mime_stream_mem_get_byte_array(GMIME_STREAM_MEM(stream.get()));
    text.append(bytes->data, bytes->data + bytes->len);
  }
}
// NOLINTEND

std::string extract_gmime_text(const std::string& bytes) {
  const auto stream = wrap_gobject(g_mime_stream_mem_new_with_buffer(bytes.data(), bytes.size()));
  const auto parser = wrap_gobject(g_mime_parser_new_with_stream(stream.get()));
  const auto message = wrap_gobject(g_mime_parser_construct_message(parser.get(), nullptr));
  std::string text;
  if (message) append_text(g_mime_message_get_mime_part(message.get()), text);
  return text;
}

// Skips charset conversion, because GMime detects charsets and chaff does not.
std::string extract_chaff_text(const mail::Message& message) {
  std::string text;
  for (mail::Part part : message.parts) {
    part.charset = "utf-8";
    part.content_type_field = {};
    if (part.has_text && !part.type.ends_with("delivery-status")) text += mail::decode_text(part);
  }
  return text;
}

bool is_subsequence(std::string_view subsequence, std::string_view sequence) {
  for (const char c : sequence) {
    if (subsequence.starts_with(c)) subsequence.remove_prefix(1);
  }
  return subsequence.empty();
}

// Whether the body of `part` starts without the empty line that should terminate its header.
bool has_unterminated_header(const mail::Part& part, std::string_view bytes) {
  if (part.body.empty() || std::less()(part.body.data(), bytes.data()) ||
      std::greater()(part.body.data(), bytes.data() + bytes.size()))
    return false;
  const std::string_view preceding_bytes(bytes.begin(), part.body.begin());
  return !ascii::strip_line_ending(preceding_bytes).ends_with('\n');
}

bool has_broken_boundary(const mail::Part& part) {
  if (!part.type.starts_with("multipart/")) return false;
  if (part.content_type_field.contains('"' + part.boundary) &&
      !part.content_type_field.contains(part.boundary + '"'))
    return true;
  for (std::string_view remaining = part.body; !remaining.empty();) {
    if (ascii::trim_end(ascii::consume_until(remaining, '\n')) == "--" + part.boundary)
      return part.boundary.empty();
  }
  return true;
}

bool has_data_after_padding(const mail::Part& part) {
  const std::string_view remaining =
      part.body.substr(std::min(part.body.find('='), part.body.size()));
  return part.has_text && part.encoding == "base64" &&
         std::ranges::any_of(remaining, ascii::is_alnum);
}

bool is_text_of_another_type(const mail::Part& part) {
  return (part.has_text || part.is_message()) &&
         (ascii::istarts_with(part.content_type_field, "application/") ||
          part.type == "image/svg+xml");
}

// Accepts a difference only if the message has the defect that causes it, and the texts differ in
// the way that defect predicts. Returns an empty string for any other difference.
std::string explain_difference(const std::string& bytes) {
  const mail::Message message = mail::parse_message(bytes);
  std::string gmime_output = extract_gmime_text(bytes);
  std::string chaff_output = extract_chaff_text(message);
  for (std::string* text : {&gmime_output, &chaff_output}) {
    std::erase_if(*text, [](char c) { return ascii::is_space(c) || c == '='; });
  }
  if (gmime_output == chaff_output) return "none";
  const auto has_matching_part = [&](auto predicate) {
    return std::ranges::any_of(message.parts, predicate);
  };
  const bool lacks_header_end = has_matching_part(
      [&](const mail::Part& part) { return has_unterminated_header(part, bytes); });
  if (is_subsequence(gmime_output, chaff_output)) {
    if (has_matching_part(has_broken_boundary))
      return "GMime drops a multipart whose boundary is broken or unused";
    if (has_matching_part(
            [](const mail::Part& part) { return part.is_message() && part.encoding == "base64"; }))
      return "GMime does not decode an attached message";
    if (lacks_header_end) return "GMime drops the lines after an unterminated header";
    if (has_matching_part(has_data_after_padding)) return "GMime drops base64 that follows padding";
    if (has_matching_part(is_text_of_another_type))
      return "GMime finds no text in SVG, or in a file identified by its extension";
  }
  if (gmime_output.contains("3D") && bytes.contains("==3D") &&
      is_subsequence(chaff_output, gmime_output))
    return "GMime leaves an escape after a stray =";
  const std::string_view encoding = mail::find_field(message.fields, "content-transfer-encoding");
  if (encoding.size() > message.parts[0].encoding.size())
    return "GMime does not decode: junk follows the encoding's name";
  const bool keeps_delimiter = has_matching_part([&gmime_output](const mail::Part& part) {
    const std::string_view boundary_suffix =
        std::string_view(part.boundary).substr(part.boundary.rfind('=') + 1);
    return !boundary_suffix.empty() && gmime_output.contains(boundary_suffix);
  });
  return lacks_header_end && keeps_delimiter
             ? "GMime parses a delimiter as text after an unterminated header"
             : "";
}

TEST_CASE("text parts agree with GMime's, or differ in a known way" *
          doctest::skip(find_corpus_directory("trec06p").empty())) {
  g_mime_init();
  std::map<std::string, int> counts;
  int message_count = 0;
  for (const char* corpus : {"spamassassin", "trec06p", "modern"}) {
    for (const std::string& path : list_corpus_files(corpus)) {
      const std::string explanation = explain_difference(read_file(path));
      CHECK_MESSAGE(!explanation.empty(), path);
      ++counts[explanation];
      ++message_count;
    }
  }
  for (const auto& count : counts) MESSAGE(count.second, " ", count.first);
  CHECK(counts["none"] > message_count * 97 / 100);
}

}  // namespace
}  // namespace chaff::test
