#pragma once

#include "mail/message/mime.hpp"
#include "tokenizer/content.hpp"
#include "tokenizer/feature_collector.hpp"

namespace chaff::tokenizer {

/// Adds the structure of `message`: the types, encodings and charsets of its parts, and its HTML
/// tags.
void add_markup_features(const mail::Message& message, const MessageContent& content,
                         FeatureCollector& collector);

/// Adds the file names of the attachments of `message`, and the limits that it exceeds.
void add_attachment_features(const mail::Message& message, FeatureCollector& collector);

}  // namespace chaff::tokenizer
