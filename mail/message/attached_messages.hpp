#pragma once

// Nested messages: forwarded mail, and originals wrapped in a SpamAssassin report.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mail/message/mime.hpp"

namespace chaff::mail {

/// Whether `message` is forwarded mail or a spam filter's report. Returns false for bounces.
bool has_attached_message(const Message& message);

/// Returns the outermost messages attached to `message`.
std::vector<std::string> extract_attached_messages(std::string_view message);

/// SpamAssassin's output for spam under `report_safe`: a report with the original attached.
struct SpamReport {
  std::string_view wrapper;  // The header and the report: all bytes before the original.
  std::string original;
};

/// Splits such a report, if the header shows that the recipient's system generated it. If no
/// Received field precedes it, as in a milter, the sender may still have forged it.
std::optional<SpamReport> split_spam_report(std::string_view message);

}  // namespace chaff::mail
