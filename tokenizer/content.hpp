#pragma once

#include <string>
#include <vector>

#include "mail/message/html.hpp"
#include "mail/message/mime.hpp"

namespace chaff::tokenizer {

/// The decoded text parts of a message, and its attached documents if those parts have little text.
struct MessageContent {
  std::vector<std::string> visible;
  std::vector<std::string> hidden;
  /// Alternative parts that are superseded by another, and attached data files.
  std::vector<std::string> undisplayed;
  std::vector<mail::Link> links;
  std::vector<std::string> tags;
};

MessageContent extract_content(mail::Message& message, bool include_undisplayed);

}  // namespace chaff::tokenizer
