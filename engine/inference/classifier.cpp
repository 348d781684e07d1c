#include "engine/inference/classifier.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "engine/inference/merge_counts.hpp"
#include "engine/inference/sender_standing.hpp"

namespace chaff::inference {
namespace {

// An unknown category column would be silently ignored, and the priors alone would decide the
// verdict.
void require_known_columns(const ParsedMessage& message, const store::State& state) {
  if (state.model.kind != ModelKind::textbook) return;
  for (const std::string& column : message.category_columns) {
    if (!state.totals.groups.contains(tokenizer::get_column_group(column)))
      throw UnknownColumnError(message.row_name, column);
  }
}

// A sender rule leaves the score as the counts gave it.
void override_verdict(classify::Verdict verdict, VerdictSource source,
                      ClassificationResult& result) {
  result = {verdict,
            classify::score_to_probability(result.text_score),
            result.text_score,
            result.limits,
            {},
            source,
            result.text_score};
}

}  // namespace

UnknownColumnError::UnknownColumnError(std::string_view row_name, std::string_view column)
    : Error(ErrorKind::invalid_data, row_name,
            std::format("the store was not trained on category column "
                        "\"{}\"; use the same column names as in training",
                        column)) {}

// The text that decided a message's score, its counts in the stores, and the result.
struct Classifier::Analysis {
  const ParsedText* text = nullptr;
  LookupResult lookup;
  double score = 0;  // Before any adjustment for a verified record.
  ClassificationResult result;
  SenderAssessment sender;
};

ClassificationResult Classifier::classify_message(const mailbox::Item& item,
                                                  std::string_view user_address) {
  return classify_parsed(parse_item(item, get_parse_options()), user_address);
}

std::vector<ClassificationResult> Classifier::classify_messages(
    std::span<const mailbox::Item> items) {
  const ParseOptions parse_options = get_parse_options();
  std::vector<ParsedMessage> messages(items.size());
  std::vector<const Features*> feature_sets(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    messages[i] = parse_item(items[i], parse_options);
    feature_sets[i] = &messages[i].text.features;
  }
  std::vector<LookupResult> lookups = site_store_->read(feature_sets);
  std::vector<ClassificationResult> results(items.size());
  for (std::size_t i = 0; i < items.size(); ++i)
    results[i] = analyze_message(messages[i], std::move(lookups[i]), {}).result;
  return results;
}

ClassificationResult Classifier::classify_parsed(const ParsedMessage& message,
                                                 std::string_view user_address) {
  return analyze_message(message, site_store_->read(message.text.features), user_address).result;
}

ClassificationResult Classifier::classify_features(const Features& features,
                                                   const mail::SenderHeader& sender_header) {
  Analysis analysis = score_features(features, site_store_->read(features));
  apply_sender_rules(sender_header, {}, features, analysis);
  return analysis.result;
}

Explanation Classifier::explain_message(const mailbox::Item& item, std::string_view user_address) {
  ParseOptions parse_options = get_parse_options();
  parse_options.should_collect_names = true;
  const ParsedMessage message = parse_item(item, parse_options);
  const Analysis analysis =
      analyze_message(message, site_store_->read(message.text.features), user_address);
  Explanation explanation =
      build_explanation(make_scoring_input(analysis.text->features, analysis.lookup),
                        analysis.text->feature_names, analysis.result);
  explanation.sender = analysis.sender;
  return explanation;
}

ParseOptions Classifier::get_parse_options() const {
  return {.model = site_store_->get_state()->model.kind};
}

Classifier::Analysis Classifier::analyze_message(const ParsedMessage& message,
                                                 LookupResult site_lookup,
                                                 std::string_view user_address) {
  Analysis analysis = score_features(message.text.features, std::move(site_lookup));
  analysis.text = &message.text;
  require_known_columns(message, *analysis.lookup.state);
  if (message.spam_report)
    analysis = analyze_spam_report(*message.spam_report, std::move(analysis));
  analysis.result.limits = message.text.limits;
  apply_sender_rules(message.text.sender_header, user_address, analysis.text->features, analysis);
  return analysis;
}

// Training on a SpamAssassin report uses the original message attached to it, so the original is
// classified. A sender can forge a report, so the wrapper and the whole message are classified too,
// and can only raise the score.
Classifier::Analysis Classifier::analyze_spam_report(const ParsedSpamReport& report,
                                                     Analysis whole_message) {
  const auto analyze_text = [this](const ParsedText& text) {
    Analysis analysis = score_features(text.features, site_store_->read(text.features));
    analysis.text = &text;
    return analysis;
  };
  Analysis original = analyze_text(report.original);
  Analysis wrapper = analyze_text(report.wrapper);
  if (original.lookup.verified_label == Label::ham &&
      wrapper.result.verdict != classify::Verdict::spam)
    return original;
  const auto get_score = [](const Analysis* analysis) { return analysis->result.score; };
  return std::move(*std::ranges::max({&original, &wrapper, &whole_message}, {}, get_score));
}

Classifier::Analysis Classifier::score_features(const Features& features,
                                                LookupResult site_lookup) {
  Analysis analysis{.lookup = std::move(site_lookup)};
  analysis.score =
      classify::compute_score(make_scoring_input(features, analysis.lookup)).get_total();
  if (user_store_) merge_user_counts(features, analysis);
  const store::State& state = *analysis.lookup.state;
  analysis.result =
      make_classification_result(analysis.score, analysis.lookup.verified_label, state.model,
                                 state.totals, classifier_options_.cutoffs);
  return analysis;
}

classify::ScoringInput Classifier::make_scoring_input(const Features& features,
                                                      const LookupResult& lookup) const {
  return {lookup.state->model, lookup.state->totals, features, lookup.counts,
          classifier_options_.hyperparameters};
}

void Classifier::apply_sender_rules(const mail::SenderHeader& header, std::string_view user_address,
                                    const Features& features, Analysis& analysis) {
  using enum classify::Verdict;
  analysis.sender = assess_sender(header, *classifier_options_.sender_options,
                                  {user_store_.get(), site_store_.get()}, user_address);
  ClassificationResult& result = analysis.result;
  const bool has_spam_text =
      result.reason.empty() &&
      classify::score_to_probability(result.text_score) >= classifier_options_.cutoffs.spam;
  switch (const Standing standing = analysis.sender.standing) {
    case Standing::blocked:
      if (result.verdict != spam) override_verdict(spam, VerdictSource::blocked, result);
      break;
    case Standing::allowed:
      if (result.verdict != ham) override_verdict(ham, VerdictSource::allowed, result);
      break;
    case Standing::impersonation:
      // A forger may have used a correspondent's address, but so may the correspondent.
      if (result.verdict != spam || analysis.sender.is_spam_excluded())
        override_verdict(unsure, VerdictSource::impersonation, result);
      break;
    case Standing::shared:
      if (result.verdict == spam ? analysis.sender.is_spam_excluded()
                                 : is_shared_sender_suspect(features, analysis))
        override_verdict(unsure, VerdictSource::shared_sender, result);
      break;
    case Standing::correspondent:
    case Standing::reply:
      if (result.verdict == ham) break;
      override_verdict(
          has_spam_text ? unsure : ham,
          standing == Standing::reply ? VerdictSource::reply : VerdictSource::correspondent,
          result);
      break;
    default: break;
  }
}

// A verified ham record is no excuse, since all mail from one template is near-duplicate.
bool Classifier::is_shared_sender_suspect(const Features& features,
                                          const Analysis& analysis) const {
  if (analysis.result.verdict != classify::Verdict::ham ||
      analysis.lookup.state->model.kind != ModelKind::standard)
    return false;
  const double score =
      classify::compute_shared_sender_score(make_scoring_input(features, analysis.lookup));
  return classify::score_to_probability(score) >= classifier_options_.cutoffs.ham;
}

// If the site store has few messages like a user's mail, a few spam records make all of that mail
// score as spam. Until the user store also has enough ham, its counts therefore raise the score
// only for mail from the senders of that spam.
void Classifier::merge_user_counts(const Features& features, Analysis& analysis) {
  const LookupResult user_lookup = user_store_->read(features);
  if (user_lookup.verified_label) analysis.lookup.verified_label = user_lookup.verified_label;
  LookupResult merged_lookup =
      merge_counts(analysis.lookup, user_lookup.state->totals, user_lookup.counts);
  const double merged_score =
      classify::compute_score(make_scoring_input(features, merged_lookup)).get_total();
  const bool has_too_little_ham =
      user_lookup.state->totals.message_counts.ham < classify::kMinMessagesPerClass;
  const bool is_site_trained =
      classify::is_trained(analysis.lookup.state->model, analysis.lookup.state->totals);
  if (merged_score > analysis.score && has_too_little_ham && is_site_trained &&
      !user_store_->has_spam_from_sender(features))
    return;
  analysis.lookup = std::move(merged_lookup);
  analysis.score = merged_score;
}

}  // namespace chaff::inference
