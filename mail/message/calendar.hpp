#pragma once

#include <string>
#include <string_view>

namespace chaff::mail {

struct CalendarText {
  std::string text;
  /// The HTML description, which Outlook displays instead of the plain-text one.
  std::string html;
};

/// Returns the displayed text of an iCalendar file (RFC 5545): summaries, descriptions, locations
/// and links. Returns `calendar` unchanged if it has none of these properties.
CalendarText extract_calendar_text(std::string_view calendar);

}  // namespace chaff::mail
