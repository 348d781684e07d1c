#include "mail/message/delimiters.hpp"

#include <algorithm>
#include <functional>
#include <string>

#include "base/common/ascii.hpp"
#include "base/common/hash.hpp"

namespace chaff::mail {
namespace {

constexpr std::size_t kCandidateMatchCost = 100;

std::optional<Delimiter> parse_delimiter_at(std::string_view body, std::size_t offset,
                                            std::string_view dash_boundary) {
  const std::string_view line = ascii::get_first_line(body.substr(offset));
  if ((offset > 0 && body[offset - 1] != '\n') || !line.starts_with(dash_boundary))
    return std::nullopt;
  const std::string_view suffix = ascii::trim(line.substr(dash_boundary.size()));
  if (!suffix.empty() && suffix != "--") return std::nullopt;
  return Delimiter{ascii::strip_line_ending(body.substr(0, offset)).size(), offset + line.size(),
                   !suffix.empty()};
}

std::uint32_t hash_delimiter_line(std::string_view line) {
  return static_cast<std::uint32_t>(compute_stable_hash(ascii::trim_end(line)));
}

bool is_subrange(std::string_view inner, std::string_view outer) {
  return std::greater_equal()(inner.data(), outer.data()) &&
         std::less_equal()(inner.data() + inner.size(), outer.data() + outer.size());
}

}  // namespace

std::optional<Delimiter> DelimiterFinder::find(std::string_view body,
                                               std::string_view dash_boundary) {
  for (std::size_t search_start = 0; search_start < body.size() && !uses_index_;) {
    const std::size_t offset = ascii::find(body, dash_boundary, search_start);
    uses_index_ = !budget_.try_consume((std::min(offset, body.size()) - search_start) +
                                       kCandidateMatchCost + dash_boundary.size());
    if (offset == ascii::npos) return std::nullopt;
    if (const auto delimiter = parse_delimiter_at(body, offset, dash_boundary)) return delimiter;
    search_start = offset + ascii::get_first_line(body.substr(offset)).size();
  }
  return uses_index_ && !body.empty() ? find_in_index(body, dash_boundary) : std::nullopt;
}

std::optional<Delimiter> DelimiterFinder::find_in_index(std::string_view body,
                                                        std::string_view dash_boundary) {
  if (!is_subrange(body, indexed_body_)) {
    indexed_body_ = body;
    line_index_.clear();
    for (std::string_view remaining = body; !remaining.empty();) {
      const auto line_offset = static_cast<std::uint32_t>(body.size() - remaining.size());
      const std::string_view line = ascii::consume_until(remaining, '\n');
      if (line.starts_with("--")) line_index_.emplace_back(hash_delimiter_line(line), line_offset);
    }
    std::ranges::sort(line_index_);
  }
  const auto body_offset = static_cast<std::uint32_t>(body.data() - indexed_body_.data());
  std::size_t first_match_offset = body.size();
  for (const std::uint32_t hash : {hash_delimiter_line(dash_boundary),
                                   hash_delimiter_line(std::string(dash_boundary) + "--")}) {
    const auto line = std::ranges::lower_bound(line_index_, std::pair(hash, body_offset));
    if (line != line_index_.end() && line->first == hash)
      first_match_offset = std::min<std::size_t>(first_match_offset, line->second - body_offset);
  }
  return parse_delimiter_at(body, first_match_offset, dash_boundary);
}

}  // namespace chaff::mail
