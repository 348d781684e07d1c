#include "apps/cli/reasons.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <string_view>

#include "base/common/join.hpp"
#include "sync/feedback/filter_markers.hpp"

namespace chaff::cli {
namespace {

using inference::Explanation;
using inference::Standing;
using inference::VerdictSource;

// A group whose contribution to the score is smaller in magnitude gets no sentence.
constexpr double kMinReportedContribution = 1;
constexpr std::size_t kMaxQuotedWords = 3;
constexpr std::size_t kMaxQuotedBytes = 24;

std::string_view describe_impersonation(inference::Impersonation impersonation) {
  switch (impersonation) {
    case inference::Impersonation::display_name:
      return "It shows your name or a correspondent's, on an address never seen with it.";
    case inference::Impersonation::similar_domain:
      return "Its domain is new, and looks like yours or a correspondent's.";
    case inference::Impersonation::forged_user_domain:
      return "It claims to be from your own address or domain, but failed authentication.";
    case inference::Impersonation::redirected_replies:
      return "It did not pass authentication, and a reply would go to a new address elsewhere.";
  }
  std::unreachable();
}

std::string describe_protection(std::string_view cause, const Explanation& explanation) {
  return std::format("{}, {}.", cause,
                     explanation.result.verdict == classify::Verdict::ham
                         ? "so it is accepted"
                         : "but its text reads like spam, as from a forger or a hijacked account");
}

std::string describe_standing(const Explanation& explanation) {
  const inference::SenderAssessment& sender = explanation.sender;
  if (sender.impersonation)
    return std::format("{} If it is genuine, marking it as ham settles that.",
                       describe_impersonation(*sender.impersonation));
  switch (sender.standing) {
    case Standing::blocked: return "The sender is on the block list.";
    case Standing::allowed: return "The sender is on the allow list, so it is accepted.";
    case Standing::correspondent:
      return describe_protection("You have written to this sender, or moved their mail out of Junk",
                                 explanation);
    case Standing::reply:
      return describe_protection("It is a reply to a message that you sent", explanation);
    case Standing::shared:
      return explanation.result.verdict_source == VerdictSource::shared_sender
                 ? "Many people send through this address, and a passage inside reads like spam, "
                   "whatever the score of the whole."
                 : "Many people send through this address, so it has no protection.";
    case Standing::revoked:
      return "You have marked this sender's mail as spam, or removed the address, so it has no "
             "protection.";
    case Standing::user_address:
      return "It shows your own address, which is often forged, so it has no protection.";
    case Standing::unauthenticated:
      return "A server reports that the sender's address may be forged, so knowing the sender does "
             "not help.";
    case Standing::ambiguous: return "It has no single sender's address, so it has no protection.";
    case Standing::stranger:
    case Standing::impersonation: break;
  }
  return sender.authentication.state == mail::AuthenticationState::failed
             ? "The sender is no correspondent, and a server reports that the address may be "
               "forged."
             : "The sender is no correspondent, so it has no protection.";
}

double get_group_contribution(const Explanation& explanation, std::string_view group_name) {
  const auto found =
      std::ranges::find(explanation.groups, group_name, &inference::GroupContribution::name);
  return found == explanation.groups.end() ? 0 : found->contribution;
}

const char* describe_favored_class(double contribution) {
  return contribution > 0 ? "spam" : "legitimate mail";
}

std::string describe_text_contribution(const Explanation& explanation, double contribution) {
  std::vector<std::string> quoted_words;
  for (const inference::FeatureContribution& feature : explanation.features) {
    if (feature.name.kind == "body" && feature.contribution * contribution > 0 &&
        feature.name.text.size() <= kMaxQuotedBytes && quoted_words.size() < kMaxQuotedWords)
      quoted_words.push_back('"' + feature.name.text + '"');
  }
  if (quoted_words.empty())
    return std::format("Its text reads like {}.", describe_favored_class(contribution));
  return std::format("Its text reads like {}, with words such as {}.",
                     describe_favored_class(contribution), join_strings(quoted_words, ", "));
}

void append_score_sentences(const Explanation& explanation, std::vector<std::string>& sentences) {
  const std::size_t initial_sentence_count = sentences.size();
  const double text_contribution =
      get_group_contribution(explanation, "body") + get_group_contribution(explanation, "markup");
  const double metadata_contribution = get_group_contribution(explanation, "envelope");
  if (std::abs(text_contribution) >= kMinReportedContribution)
    sentences.push_back(describe_text_contribution(explanation, text_contribution));
  if (std::abs(metadata_contribution) >= kMinReportedContribution)
    sentences.push_back(std::format("Its sender, route and links are like those of {}.",
                                    describe_favored_class(metadata_contribution)));
  if (get_group_contribution(explanation, "hidden") >= kMinReportedContribution)
    sentences.emplace_back("It hides text that reads like spam.");
  if (explanation.result.verdict != classify::Verdict::unsure &&
      sentences.size() > initial_sentence_count)
    return;
  if (explanation.result.verdict_source != VerdictSource::score) return;
  sentences.emplace_back(sentences.size() == initial_sentence_count
                             ? "Little in it is like mail that has been learned."
                             : "That is not enough to be sure.");
}

}  // namespace

std::vector<std::string> describe_verdict_reasons(const mailbox::Item& item,
                                                  const Explanation& explanation) {
  const inference::ClassificationResult& result = explanation.result;
  std::vector<std::string> sentences;
  if (!result.reason.empty()) sentences.push_back("The store " + result.reason + '.');
  if (result.verdict_source == VerdictSource::verified_record)
    sentences.push_back(std::format("You have marked this message, or one very like it, as {}.",
                                    to_string(result.verdict)));
  // The standing goes first if it decided the verdict.
  const bool has_sender_source = result.verdict_source != VerdictSource::score &&
                                 result.verdict_source != VerdictSource::verified_record;
  if (has_sender_source) sentences.push_back(describe_standing(explanation));
  if (result.reason.empty() && !explanation.bayes_terms)
    append_score_sentences(explanation, sentences);
  if (item.kind != mailbox::ItemKind::message) return sentences;
  if (!has_sender_source) sentences.push_back(describe_standing(explanation));
  const feedback::RecordedVerdict recorded_verdict = feedback::parse_recorded_verdict(item.bytes);
  if (!recorded_verdict.verdict || recorded_verdict.verdict == result.verdict) return sentences;
  sentences.push_back(std::format(
      "Its header records the verdict {}: {}.", to_string(*recorded_verdict.verdict),
      recorded_verdict.is_trusted ? "since then the store may have learned more, or another store "
                                    "or other settings were used"
                                  : "the sender or another server may have added that field"));
  return sentences;
}

}  // namespace chaff::cli
