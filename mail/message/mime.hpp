#pragma once

#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "mail/message/header.hpp"
#include "mail/message/limits.hpp"
#include "mail/message/work_budget.hpp"

namespace chaff::mail {

/// One node of a message's MIME tree. Its body is not decoded until `decode_text` is called.
struct Part {
  std::string type;                     // "text/plain", in lower case.
  std::string encoding;                 // The transfer encoding, in lower case.
  std::string charset;                  // As declared.
  std::string boundary;                 // As declared, for a multipart.
  std::string file_name;                // In UTF-8.
  std::string_view content_type_field;  // The whole Content-Type value.
  std::string_view subject;             // Set if this part is the root of a nested message.
  std::string_view body;
  std::size_t depth = 0;  // 0 for the message itself.
  bool has_text = false;
  /// An alternative that mail clients do not display, or a data file that accompanies other text.
  bool is_search_only = false;

  [[nodiscard]] bool is_message() const {
    return type == "message/rfc822" || type == "message/global" || type == "message/news";
  }
};

/// A parsed message. Holds views into the bytes that it was parsed from.
struct Message {
  std::vector<Field> fields;
  std::vector<Part> parts;  // Depth first, containers included.
  ExceededLimits limits;
  WorkBudget budget;                                // Remaining for text extraction.
  std::forward_list<std::string> decoded_messages;  // Nested messages, which `parts` refer to.

  /// Returns the first charset that any part declares.
  [[nodiscard]] std::string_view get_charset() const;
};

/// Accepts any `bytes`, and never fails on malformed input.
Message parse_message(std::string_view bytes);

/// Returns the body of `part` with its transfer encoding decoded.
std::string decode_body(const Part& part);

/// Returns the text of `part` in UTF-8, with flowed lines joined. HTML markup is not removed.
std::string decode_text(const Part& part);

}  // namespace chaff::mail
