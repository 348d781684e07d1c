#include "engine/inference/parsed_message.hpp"

#include <utility>

#include "engine/inference/item_features.hpp"
#include "mail/message/attached_messages.hpp"

namespace chaff::inference {
namespace {

ParsedText parse_text(const mailbox::Item& item, ParseOptions options) {
  std::vector<tokenizer::FeatureName> names;
  tokenizer::TokenizedMessage tokenized =
      tokenize_item(item, options.model, options.should_collect_names ? &names : nullptr);
  return {std::move(tokenized), std::move(names)};
}

}  // namespace

ParsedMessage parse_item(const mailbox::Item& item, ParseOptions options) {
  ParsedMessage message{parse_text(item, options)};
  if (const auto report =
          message.text.has_attached_message ? mail::split_spam_report(item.bytes) : std::nullopt) {
    message.spam_report =
        std::make_shared<ParsedSpamReport>(parse_text({.bytes = report->original}, options),
                                           parse_text({.bytes = report->wrapper}, options));
  }

  if (!item.categories.empty()) message.row_name = item.name;
  for (const auto& [column, value] : item.categories) {
    if (!value.empty()) message.category_columns.push_back(column);
  }
  return message;
}

}  // namespace chaff::inference
