// Fuzzes HTML markup, character references and CSS.

#include "mail/message/html.hpp"

#include "fuzz.hpp"
#include "mail/message/html_tag.hpp"

void fuzz_input(std::string_view bytes) {
  chaff::mail::ExceededLimits limits;
  chaff::mail::WorkBudget budget;
  const chaff::mail::HtmlText text = chaff::mail::extract_html_text(bytes, limits, budget);
  assert_invariant(text.visible.size() + text.hidden.size() <= 3 * bytes.size());
  chaff::mail::find_meta_charset(bytes);
}
