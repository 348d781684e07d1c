#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "mail/message/work_budget.hpp"

namespace chaff::mail {

struct Delimiter {
  std::size_t start;  // Includes the preceding line ending (RFC 2046 section 5.1.1).
  std::size_t end;
  bool is_closing;
};

/// Finds the boundary delimiter lines in one message's multipart bodies.
///
/// A linear search is fastest, but each nesting level rescans the same bytes. Once the budget is
/// exhausted, builds an index of the lines that start with "--", which all levels share.
class DelimiterFinder {
 public:
  explicit DelimiterFinder(WorkBudget& budget) : budget_(budget) {}

  /// `dash_boundary` is "--" followed by the boundary. A line that only has it as a prefix is not a
  /// delimiter.
  std::optional<Delimiter> find(std::string_view body, std::string_view dash_boundary);

 private:
  std::optional<Delimiter> find_in_index(std::string_view body, std::string_view dash_boundary);

  WorkBudget& budget_;
  bool uses_index_ = false;
  std::string_view indexed_body_;
  /// The hash of each line that starts with "--", and its offset in `indexed_body_`. Sorted.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> line_index_;
};

}  // namespace chaff::mail
