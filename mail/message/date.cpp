#include "mail/message/date.hpp"

#include <chrono>

#include "base/common/ascii.hpp"

namespace chaff::mail {
namespace {

template <typename Predicate>
std::string_view consume_run(std::string_view& text, Predicate predicate) {
  text.remove_prefix(ascii::skip_while(text, 0, [&](char c) { return !predicate(c); }));
  const std::string_view run = text.substr(0, ascii::skip_while(text, 0, predicate));
  text.remove_prefix(run.size());
  return run;
}

// Parses "Tue, 3 Mar 2026 10:00:00 +0000" (RFC 5322 sections 3.3 and 4.3), ignoring the time zone.
std::optional<std::int64_t> parse_date(std::string_view text) {
  using namespace std::chrono;
  const auto consume_integer = [&text] {
    return ascii::parse_number<std::uint16_t>(consume_run(text, ascii::is_digit)).value_or(0);
  };
  const unsigned day_number = consume_integer();
  const std::string_view month_name = consume_run(text, ascii::is_letter).substr(0, 3);
  const std::size_t month_offset =
      month_name.size() == 3
          ? ascii::ifind("jan feb mar apr may jun jul aug sep oct nov dec", month_name)
          : ascii::npos;
  int year_number = consume_integer();
  if (year_number < 1000) year_number += year_number < 50 ? 2000 : 1900;
  if (month_offset % 4 != 0 || day_number > 31 || year_number < 1971 || year_number > 9999)
    return std::nullopt;
  const year_month_day date{year(year_number), month(static_cast<unsigned>(month_offset / 4 + 1)),
                            day(day_number)};
  if (!date.ok()) return std::nullopt;
  const hours hour(consume_integer() % 24);
  return seconds(sys_days(date).time_since_epoch() + hour + minutes(consume_integer() % 60))
      .count();
}

}  // namespace

std::optional<std::int64_t> parse_arrival_time(std::span<const Field> fields) {
  const std::string_view received = find_field(fields, "received");
  const std::size_t end = received.rfind(';');
  const auto time = end != ascii::npos ? parse_date(received.substr(end)) : std::nullopt;
  return time ? time : parse_date(find_field(fields, "date"));
}

}  // namespace chaff::mail
