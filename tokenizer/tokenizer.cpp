#include "tokenizer/tokenizer.hpp"

#include <utility>

#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "mail/message/attached_messages.hpp"
#include "mail/message/date.hpp"
#include "tokenizer/body_features.hpp"
#include "tokenizer/characters.hpp"
#include "tokenizer/content.hpp"
#include "tokenizer/header_features.hpp"
#include "tokenizer/links.hpp"
#include "tokenizer/overflow_features.hpp"
#include "tokenizer/structure_features.hpp"
#include "tokenizer/tally_features.hpp"

namespace chaff::tokenizer {
namespace {

// Only this many bytes of each text are searched for links.
constexpr std::size_t kMaxLinkSearchBytes = std::size_t{64} << 10;
constexpr std::size_t kLinkSearchCost = 20;  // Budget units per byte.
// Links to reputable sites can be used as padding. This limit keeps them from dominating the
// header's features.
constexpr std::size_t kMaxLinkFeatures = 20;

void add_links(const MessageContent& content, FeatureCollector& collector) {
  collector.limit_additional_features(kMaxLinkFeatures);
  for (const mail::Link& link : content.links) {
    if (!collector.is_full()) add_link_features(link, collector);
  }
  for (const std::string_view text : content.visible) {
    const std::string_view search_text = text.substr(0, kMaxLinkSearchBytes);
    if (!collector.is_full() &&
        collector.get_budget().try_consume(search_text.size() * kLinkSearchCost))
      add_links_in_text(search_text, collector);
  }
}

}  // namespace

TokenizedMessage tokenize_message(std::string_view message, ModelKind model,
                                  std::vector<FeatureName>* feature_names, Purpose purpose) {
  mail::Message parsed = mail::parse_message(message);
  parsed.budget.begin_stage();
  const std::string subject = extract_subject(parsed);
  const MessageContent content =
      extract_content(parsed, purpose == Purpose::classify || model == ModelKind::textbook);
  mail::SenderHeader sender_header = mail::parse_sender_header(parsed.fields, parsed.limits);
  std::vector<OverflowText> overflow_texts;
  if (parsed.budget.is_exceeded()) parsed.limits.add(mail::Limit::work);
  FeatureCollector collector(model, feature_names, parsed.budget);
  if (model == ModelKind::textbook) {
    collector.begin_group(Group::body);
    add_plain_words(subject, collector);
    for (const std::string& text : content.visible) add_plain_words(text, collector);
    for (const std::string& text : content.undisplayed) add_plain_words(text, collector);
  } else {
    collector.begin_group(Group::markup);
    add_markup_features(parsed, content, collector);
    collector.begin_group(Group::body);
    add_attachment_features(parsed, collector);
    for (const std::string_view unread_text :
         add_body_features(subject, content.visible, collector))
      overflow_texts.push_back({unread_text});
    collector.begin_group(Group::metadata);
    add_header_features(parsed.fields, sender_header, subject, collector);
    add_links(content, collector);
    collector.begin_group(Group::hidden);
    add_hidden_words(content.hidden, collector);
    collector.begin_group(Group::tally);
    add_tally_features(sender_header, collector);
    for (const std::string& text : content.hidden) overflow_texts.push_back({text, true});
    for (const std::string& text : content.undisplayed) overflow_texts.push_back({text});
  }
  Features features = std::move(collector).finish();
  if (purpose == Purpose::classify && model == ModelKind::standard)
    add_overflow_features(overflow_texts, parsed, features, feature_names);
  if (parsed.budget.is_exceeded()) parsed.limits.add(mail::Limit::work);
  return {std::move(features), parsed.limits, mail::has_attached_message(parsed),
          mail::parse_arrival_time(parsed.fields).value_or(0), std::move(sender_header)};
}

TokenizedMessage tokenize_row(std::string_view text, std::span<const Category> categories,
                              ModelKind model, std::vector<FeatureName>* feature_names) {
  MessageContent content;
  content.visible.emplace_back(utf8::truncate_to_bytes(text, mail::kMaxTextBytes));
  mail::ExceededLimits limits;
  if (text.size() > mail::kMaxTextBytes) limits.add(mail::Limit::text);
  mail::WorkBudget budget;
  FeatureCollector collector(model, feature_names, budget);
  collector.begin_group(Group::body);
  if (model == ModelKind::textbook) {
    add_plain_words(content.visible[0], collector);
  } else {
    add_body_features({}, content.visible, collector);
    collector.begin_group(Group::metadata);
  }
  for (const auto& [column, value] : categories) {
    if (model == ModelKind::textbook) collector.begin_group(get_column_group(column));
    const std::string kind_name = "column:" + fold_text(column);
    if (!value.empty()) collector.add(FeatureKind(kind_name), fold_text(value));
  }
  if (model == ModelKind::standard) add_links(content, collector);
  if (budget.is_exceeded()) limits.add(mail::Limit::work);
  return {std::move(collector).finish(), limits};
}

Group get_column_group(std::string_view column) {
  constexpr std::uint32_t kColumnGroupBit = 1U << 31;
  return Group{static_cast<std::uint32_t>(compute_stable_hash(fold_text(column))) |
               kColumnGroupBit};
}

}  // namespace chaff::tokenizer
