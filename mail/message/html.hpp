#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mail/message/limits.hpp"
#include "mail/message/work_budget.hpp"

// Extracts the visible text of HTML. Builds no DOM tree: keeps a stack of open elements, each with
// its computed style, and parses the document once, or twice if a style sheet follows some text.
// Text whose visibility is undetermined counts as visible.
//
// Known limits: no layout is computed, so text covered by another element counts as visible, and
// neither scripts nor linked style sheets are processed.
namespace chaff::mail {

/// Longer URLs are truncated.
inline constexpr std::size_t kMaxUrlBytes = 2048;

struct Link {
  std::string url;
  std::string text;  // The anchor text; empty for an image or a form.
};

/// The content extracted from an HTML document. Omits tags and links in hidden elements.
struct HtmlText {
  std::string visible;
  std::string hidden;
  std::vector<Link> links;
  std::vector<std::string> tags;  // In order of first use.
};

/// Parses `html`, which is UTF-8, in linear time. Block tags separate words; comments and inline
/// tags do not. Once `budget` is exhausted, style sheets no longer hide text.
HtmlText extract_html_text(std::string_view html, ExceededLimits& limits, WorkBudget& budget);

}  // namespace chaff::mail
