#include <format>
#include <string>
#include <string_view>

#include "sync/feedback/feedback_rules.hpp"

#include "support.hpp"

namespace chaff::test {
namespace {

std::string describe_result(const feedback::FeedbackRule& rule) {
  using enum feedback::Evidence;
  const std::string_view label = to_string(rule.label);
  switch (rule.evidence) {
    case verified: return std::format("Verified {}", label);
    case unverified: return std::format("Unverified {}", label);
    case after_grace: return std::format("Unverified {}, after the grace period", label);
    case weak: return std::format("Weak {}, after the grace period", label);
    case until_read: return "None until you read it";
    case none: break;
  }
  return "None";
}

TEST_CASE("the manual prints the table of feedback rules") {
  std::string table = "| What was observed | Label |\n|---|---|\n";
  for (const feedback::FeedbackRule& rule : feedback::get_feedback_rules())
    table += std::format("| {} | {} |\n", rule.transition, describe_result(rule));
  const std::string manual = read_file(CHAFF_TEST_DATA "/../../docs/retraining.md");
  CHECK_MESSAGE(manual.contains(table + '\n'), table);
}

}  // namespace
}  // namespace chaff::test
