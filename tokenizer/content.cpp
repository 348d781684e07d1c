#include "tokenizer/content.hpp"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>

#include "base/common/utf8.hpp"
#include "mail/document/documents.hpp"
#include "mail/message/bidi_override.hpp"
#include "mail/message/calendar.hpp"
#include "mail/message/encoded_runs.hpp"
#include "mail/message/encoded_words.hpp"
#include "mail/message/gateway_text.hpp"
#include "tokenizer/characters.hpp"

namespace chaff::tokenizer {
namespace {

// Attached documents are read only if the visible text, without white space, is shorter than this.
constexpr std::size_t kMinSufficientTextBytes = 1000;

template <typename T>
void append_by_move(std::vector<T>& target, std::vector<T>& source) {
  std::ranges::move(source, std::back_inserter(target));
}

void add_part(const mail::Part& part, MessageContent& content, mail::Message& message) {
  std::vector<std::string>& texts = part.is_search_only ? content.undisplayed : content.visible;
  if (!part.subject.empty()) texts.push_back(mail::decode_field(part.subject, message.budget));
  if (!part.has_text) return;
  std::string text = mail::decode_text(part);
  const auto extract_visible_text = [&](std::string_view markup) {
    mail::HtmlText html = mail::extract_html_text(markup, message.limits, message.budget);
    if (part.is_search_only) {
      html.visible += html.hidden;
    } else {
      if (!html.hidden.empty()) content.hidden.push_back(std::move(html.hidden));
      append_by_move(content.links, html.links);
      append_by_move(content.tags, html.tags);
    }
    return std::move(html.visible);
  };
  if (part.type == "text/html" || part.type == "image/svg+xml") {
    text = extract_visible_text(text);
  } else if (part.type == "text/calendar") {
    const mail::CalendarText calendar = mail::extract_calendar_text(text);
    text = calendar.text + extract_visible_text(calendar.html);
  }
  mail::blank_encoded_lines(text);
  mail::apply_bidi_overrides(text);
  mail::blank_gateway_banners(text);
  texts.push_back(std::move(text));
}

bool has_sufficient_text(const MessageContent& content) {
  std::size_t byte_count = 0;
  for (const std::string& text : content.visible) {
    for (std::size_t offset = 0; offset < text.size();) {
      const std::size_t start = offset;
      const CharacterInfo character = get_character_info(utf8::read_code_point(text, offset));
      if ((character.traits & CharacterInfo::is_letter_or_digit) == 0 ||
          character.character_class == CharacterClass::ignorable)
        continue;
      byte_count += offset - start;
      if (byte_count >= kMinSufficientTextBytes) return true;
    }
  }
  return false;
}

void add_documents(MessageContent& content, mail::Message& message) {
  const auto is_binary_leaf = [](const mail::Part& part) {
    return !part.has_text && !part.type.starts_with("multipart/");
  };
  if (std::ranges::none_of(message.parts, is_binary_leaf) || has_sufficient_text(content)) return;
  mail::DocumentTexts documents = mail::read_documents(message.parts);
  message.limits.add_all(documents.limits);
  for (mail::PdfText& pdf : documents.pdf_texts) {
    content.visible.push_back(std::move(pdf.text));
    for (std::string& url : pdf.urls) content.links.push_back({std::move(url), {}});
  }
  // The tags are not the sender's, so they are not features.
  for (const std::string& markup : documents.office_html) {
    mail::HtmlText html = mail::extract_html_text(markup, message.limits, message.budget);
    mail::apply_bidi_overrides(html.visible);
    content.visible.push_back(std::move(html.visible));
    if (!html.hidden.empty()) content.hidden.push_back(std::move(html.hidden));
    append_by_move(content.links, html.links);
  }
}

}  // namespace

MessageContent extract_content(mail::Message& message, bool include_undisplayed) {
  MessageContent content;
  // Displayed parts are processed first, so that they have priority for the budget.
  for (const bool is_search_only : {false, true}) {
    for (const mail::Part& part : message.parts) {
      if (part.is_search_only == is_search_only && (include_undisplayed || !is_search_only))
        add_part(part, content, message);
    }
  }
  add_documents(content, message);
  return content;
}

}  // namespace chaff::tokenizer
