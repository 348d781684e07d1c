#pragma once

#include "mail/mailbox/item.hpp"
#include "tokenizer/tokenizer.hpp"

namespace chaff::inference {

inline tokenizer::TokenizedMessage tokenize_item(
    const mailbox::Item& item, ModelKind model,
    std::vector<tokenizer::FeatureName>* feature_names = nullptr,
    tokenizer::Purpose purpose = tokenizer::Purpose::classify) {
  if (item.kind == mailbox::ItemKind::row) {
    return tokenizer::tokenize_row(item.bytes, item.categories, model, feature_names);
  }
  return tokenizer::tokenize_message(item.bytes, model, feature_names, purpose);
}

}  // namespace chaff::inference
