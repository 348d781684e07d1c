#pragma once

#include <span>
#include <string>
#include <string_view>

#include "mail/message/mime.hpp"
#include "mail/message/sender_header.hpp"
#include "tokenizer/feature_collector.hpp"

namespace chaff::tokenizer {

/// Returns the decoded subject, without the tags of gateways and other filters.
std::string extract_subject(mail::Message& message);

/// Adds the words of each field, and a fingerprint of the program that generated the header: the
/// capitalization of field names, the order of fields and the shapes of values. Excludes dates and
/// the fields that the receiving system adds.
void add_header_features(std::span<const mail::Field> fields,
                         const mail::SenderHeader& sender_header, std::string_view subject,
                         FeatureCollector& collector);

}  // namespace chaff::tokenizer
