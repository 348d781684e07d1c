#pragma once

// Everything that classification needs from a message. It does not depend on a store's contents, so
// an evaluation parses each message once and classifies it many times.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mail/mailbox/item.hpp"
#include "tokenizer/tokenizer.hpp"

namespace chaff::inference {

struct ParsedText : tokenizer::TokenizedMessage {
  std::vector<tokenizer::FeatureName> feature_names;
};

/// A SpamAssassin report, split into the attached message and the text around it.
struct ParsedSpamReport {
  ParsedText original;
  ParsedText wrapper;
};

struct ParsedMessage {
  ParsedText text;
  std::shared_ptr<const ParsedSpamReport> spam_report;

  /// For a table row with categories: its name, and the columns in which it has a value.
  std::string row_name;
  std::vector<std::string> category_columns;

  /// A spam report is learned as its original.
  [[nodiscard]] const ParsedText& get_training_text() const {
    return spam_report ? spam_report->original : text;
  }
};

struct ParseOptions {
  ModelKind model = ModelKind::standard;

  bool should_collect_names = false;
};

ParsedMessage parse_item(const mailbox::Item& item, ParseOptions options);

}  // namespace chaff::inference
