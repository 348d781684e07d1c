
#include <algorithm>
#include <cmath>
#include <format>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "apps/cli/command.hpp"
#include "apps/cli/reasons.hpp"
#include "apps/cli/sources.hpp"
#include "apps/console/console.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/help.hpp"
#include "apps/options/settings.hpp"
#include "base/common/ascii.hpp"
#include "base/common/utf8.hpp"
#include "engine/inference/classifier.hpp"
#include "mail/message/correspondence.hpp"
#include "sync/feedback/filter_markers.hpp"

namespace chaff::cli {
namespace {

using namespace options;
using inference::Explanation;
using inference::FeatureContribution;

// Limits that fit the default output in a terminal of 24 lines and 80 columns.
constexpr std::size_t kMaxScreenLines = 23;
constexpr std::size_t kMinShownFeatures = 3;
constexpr std::size_t kMaxFeatureNameBytes = 31;
constexpr std::size_t kMaxShownFieldBytes = 71;

JsonObject per_class_to_json(PerClass<double> values) {
  return JsonObject().add("spam", values.spam).add("ham", values.ham);
}

JsonObject explanation_to_json(const mailbox::Item& item, const Explanation& explanation) {
  std::vector<JsonObject> groups;
  for (const auto& [name, feature_count, totals, contribution] : explanation.groups) {
    groups.emplace_back()
        .add("name", name)
        .add("features", feature_count)
        .add("totals", per_class_to_json(totals))
        .add("share", contribution);
  }
  std::vector<JsonObject> features;
  for (const FeatureContribution& feature : explanation.features) {
    features.emplace_back()
        .add("group", feature.group_name)
        .add("kind", feature.name.kind)
        .add("text", feature.name.text)
        .add("occurrences", feature.occurrence_count)
        .add("counts", per_class_to_json(feature.counts))
        .add("likelihoods", per_class_to_json(feature.likelihoods))
        .add("share", feature.contribution);
  }
  JsonObject json = console::result_to_json(item.name, explanation.result);
  if (item.kind == mailbox::ItemKind::message) {
    const auto [from, subject] = mail::parse_message_summary(item.bytes);
    json.add("from", from)
        .add("subject", subject)
        .add("authentication", to_string(explanation.sender.authentication.state));
    if (const auto recorded_verdict = feedback::parse_recorded_verdict(item.bytes).verdict)
      json.add("recorded_verdict", to_string(*recorded_verdict));
  }
  json.add("reasons", describe_verdict_reasons(item, explanation));
  if (const auto& terms = explanation.bayes_terms) {
    json.add("prior", per_class_to_json(terms->prior))
        .add("likelihood", per_class_to_json(terms->likelihood))
        .add("joint", per_class_to_json(terms->joint))
        .add("evidence", terms->evidence)
        .add("posterior", per_class_to_json(terms->posterior));
  }
  return json.add("groups", groups).add("features", features);
}

void append_bayes_terms(const inference::BayesTerms& terms, std::vector<std::string>& lines) {
  lines.push_back(std::format("\n{:<12}{:>11}{:>11}", "", "spam", "ham"));
  const auto append_row = [&lines](std::string_view name, PerClass<double> values) {
    lines.push_back(std::format("{:<12}{:>11.4g}{:>11.4g}", name, values.spam, values.ham));
  };
  append_row("prior", terms.prior);
  append_row("likelihood", terms.likelihood);
  append_row("joint", terms.joint);
  lines.push_back(std::format("{:<12}{:>11.4g}", "evidence", terms.evidence));
  append_row("posterior", terms.posterior);
}

std::string format_feature_count(double count) {
  return std::format("{:.{}f}", count, count == std::floor(count) || count >= 1000 ? 0 : 3);
}

std::string format_feature_line(const FeatureContribution& feature, std::size_t max_name_bytes) {
  std::string name = feature.name.kind + ' ' + feature.name.text;
  if (feature.occurrence_count > 1) name = std::format("{}x {}", feature.occurrence_count, name);
  name = utf8::escape_for_terminal(name, max_name_bytes);
  if (!feature.is_known()) return std::format("{:>7}{:>40}  {}", 0, "never seen", name);
  return std::format("{:>+7.2f} {:>9} {:>9} {:>9.3g} {:>9.3g}  {}", feature.contribution,
                     format_feature_count(feature.counts.spam),
                     format_feature_count(feature.counts.ham), feature.likelihoods.spam,
                     feature.likelihoods.ham, name);
}

// Returns the non-technical part of the output, suitable for forwarding to the message's recipient.
std::vector<std::string> format_summary_lines(const mailbox::Item& item,
                                              const Explanation& explanation) {
  std::vector<std::string> lines;
  const auto append_field = [&](std::string_view name, std::string_view text) {
    if (!text.empty())
      lines.push_back(
          std::format("{:<9}{}", name, utf8::escape_for_terminal(text, kMaxShownFieldBytes)));
  };
  const mail::MessageSummary summary = item.kind == mailbox::ItemKind::message
                                           ? mail::parse_message_summary(item.bytes)
                                           : mail::MessageSummary{};
  append_field("From:", summary.from);
  append_field("Subject:", summary.subject);
  if (lines.empty()) append_field("Source:", item.name);
  const inference::ClassificationResult& result = explanation.result;
  append_field("Verdict:",
               std::format("{}; probability {:.4f}; score {:+.2f}", to_string(result.verdict),
                           result.probability, result.score));
  std::string sentences;
  for (const std::string& reason : describe_verdict_reasons(item, explanation))
    sentences += utf8::escape_for_terminal(reason) + ' ';
  if (sentences.empty()) return lines;
  std::string wrapped_text = "\n";
  append_wrapped(wrapped_text, ascii::trim(sentences), 0);
  for (std::string_view remaining = wrapped_text; !remaining.empty();)
    lines.emplace_back(ascii::consume_until(remaining, '\n'));
  return lines;
}

void print_explanation(const mailbox::Item& item, const Explanation& explanation,
                       bool should_show_all, Output& output) {
  std::vector<std::string> lines = format_summary_lines(item, explanation);
  lines.push_back(std::format("\n{:>7}{:>10}  group", "share", "features"));
  for (const auto& [name, feature_count, totals, contribution] : explanation.groups) {
    lines.push_back(std::format("{:>+7.2f}{:>10}  {}", contribution, feature_count,
                                utf8::escape_for_terminal(name)));
  }
  if (explanation.bayes_terms) append_bayes_terms(*explanation.bayes_terms, lines);
  lines.push_back(std::format("\n{:>7}{:>10}{:>10}{:>10}{:>10}  feature", "share", "in spam",
                              "in ham", "P(f|spam)", "P(f|ham)"));
  const auto used_line_count =
      lines.size() + static_cast<std::size_t>(std::ranges::count_if(
                         lines, [](auto& line) { return line.starts_with('\n'); }));
  const std::size_t available_line_count =
      std::max(kMaxScreenLines - 1, used_line_count + kMinShownFeatures) - used_line_count;
  const std::size_t shown_count = should_show_all
                                      ? explanation.features.size()
                                      : std::min(available_line_count, explanation.features.size());
  for (const FeatureContribution& feature : std::span(explanation.features).first(shown_count)) {
    lines.push_back(
        format_feature_line(feature, should_show_all ? std::string::npos : kMaxFeatureNameBytes));
  }
  if (const auto omitted_features = std::span(explanation.features).subspan(shown_count);
      !omitted_features.empty()) {
    double omitted_contribution = 0;
    for (const FeatureContribution& feature : omitted_features)
      omitted_contribution += feature.contribution;
    lines.push_back(std::format("{:>+7.2f}  from {} more, which --all shows", omitted_contribution,
                                omitted_features.size()));
  }
  for (const std::string& line : lines) output.write_line(line);
}

int run_explain(const Arguments& arguments, Output& output) {
  const auto open_reader = [](const std::string& path) {
    return path.empty() ? nullptr : std::make_shared<inference::StoreReader>(path);
  };
  std::string user_db_path = get_user_store_path(arguments);
  if (arguments.find(kUser) != nullptr && !store::path_exists(user_db_path)) {
    print_notice("chaff", arguments.get_string(kUser) +
                              ": no user store; classifying with the site store only");
    user_db_path.clear();
  }
  inference::Classifier classifier(open_reader(get_store_path(arguments)),
                                   open_reader(user_db_path), get_classifier_options(arguments));
  bool is_first_item = true;
  for_each_input_item(arguments, [&](const mailbox::Item& item) {
    const Explanation explanation = classifier.explain_message(item, arguments.get_string(kUser));
    console::warn_if_truncated(item.name, explanation.result.limits);
    if (arguments.get_flag(kJson))
      return output.write_line(explanation_to_json(item, explanation).serialize());
    if (!std::exchange(is_first_item, false)) output.write_line("");
    print_explanation(item, explanation, arguments.get_flag(kAll), output);
  });
  return EX_OK;
}

}  // namespace

Command make_explain_command() {
  return {{"explain", "[FILE]", "Show why a message gets its verdict",
           "The score is the log of the odds of spam. The groups' contributions (column share) sum "
           "to it, and the "
           "features' contributions sum to their group's.",
           append_table_options({&kAll, &kUser, &kUsers, &kDefaultDomain, &kAliases, &kUserDb,
                                 &kSpamCutoff, &kHamCutoff, &kAllow, &kBlock, &kAuthservId}),
           "chaff explain message.eml"},
          run_explain};
}

}  // namespace chaff::cli
