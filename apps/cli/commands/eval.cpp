
#include <cstdint>
#include <format>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/command.hpp"
#include "apps/cli/sources.hpp"
#include "apps/console/console.hpp"
#include "apps/console/labeled_sources.hpp"
#include "apps/console/results.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/settings.hpp"
#include "base/common/utf8.hpp"
#include "engine/evaluate/report.hpp"

namespace chaff::cli {
namespace {

using namespace options;
using evaluate::Metrics;

constexpr std::int64_t kDefaultFoldCount = 5;
constexpr std::int64_t kMaxFoldCount = 1000;
constexpr std::size_t kMaxSummaryFieldBytes = 66;

struct EvaluationRun {
  std::string method;
  std::vector<evaluate::EvaluationResult> results;
};

// Returns the method option given on the command line, otherwise the one in the config file,
// otherwise --folds.
const Option* select_evaluation_method(const Arguments& arguments) {
  const Setting* selected_setting = nullptr;
  for (const Option* option : {&kOnline, &kFolds, &kTrainFirst}) {
    const Setting* setting = arguments.find(*option);
    if (setting == nullptr || (option == &kOnline && !arguments.get_flag(kOnline))) continue;
    if (selected_setting != nullptr && selected_setting->config_file == setting->config_file) {
      throw Error(ErrorKind::usage, "give only one of --online, --folds and --train-first");
    }
    if (selected_setting == nullptr || setting->config_file.empty()) selected_setting = setting;
  }
  return selected_setting == nullptr ? &kFolds : selected_setting->option;
}

EvaluationRun run_evaluation(const Arguments& arguments, const Option* method,
                             std::span<const evaluate::Example> examples,
                             const evaluate::EvaluationOptions& evaluation_options) {
  const auto example_count = static_cast<std::int64_t>(examples.size());
  if (method == &kOnline) {
    return {std::format("{} messages, each classified and then learned", example_count),
            evaluate_online(examples, evaluation_options)};
  }
  if (const auto training_count = arguments.get_integer(kTrainFirst, 1, example_count - 1);
      training_count && method == &kTrainFirst) {
    return {
        std::format("{} messages, classified after learning the first {}",
                    example_count - *training_count, *training_count),
        evaluate_holdout(examples, static_cast<std::size_t>(*training_count), evaluation_options)};
  }
  const std::int64_t fold_count =
      arguments.get_integer(kFolds, 2, kMaxFoldCount).value_or(kDefaultFoldCount);
  return {std::format("{} messages, classified in {} folds", example_count, fold_count),
          cross_validate(examples, static_cast<std::size_t>(fold_count), evaluation_options)};
}

JsonObject evaluation_to_json(std::string_view method, const Metrics& metrics, JsonObject json) {
  const auto cutoffs_to_json = [](classify::Cutoffs cutoff_values) {
    return JsonObject().add("spam", cutoff_values.spam).add("ham", cutoff_values.ham);
  };
  json.add("caught", metrics.verdict_counts.spam.spam_count)
      .add("lost", metrics.verdict_counts.ham.spam_count)
      .add("method", method)
      .add("spam_messages", metrics.scores.spam.size())
      .add("ham_messages", metrics.scores.ham.size())
      .add("one_minus_roca_percent", 100 * metrics.area_above_roc.value)
      .add("interval", std::vector{100 * metrics.area_above_roc.lower_bound,
                                   100 * metrics.area_above_roc.upper_bound})
      .add("spam_missed_percent", JsonObject()
                                      .add("0.1", 100 * metrics.false_negative_rate_at_0_1_percent)
                                      .add("1", 100 * metrics.false_negative_rate_at_1_percent))
      .add("matthews_correlation", metrics.matthews_correlation)
      .add("cutoffs", cutoffs_to_json(metrics.cutoffs))
      .add("suited_cutoffs",
           cutoffs_to_json(metrics.recommended_cutoffs.value_or(classify::Cutoffs{})));
  std::vector<JsonObject> worst_mistakes;
  for (const Label label : {Label::ham, Label::spam}) {
    const auto [spam_count, unsure_count, ham_count] = metrics.verdict_counts[label];
    json.add(
        std::format("{}_judged", to_string(label)),
        JsonObject().add("spam", spam_count).add("unsure", unsure_count).add("ham", ham_count));
    for (const evaluate::EvaluationResult& result : metrics.worst_errors[label]) {
      worst_mistakes.emplace_back()
          .add("source", result.example->name)
          .add("from", result.example->summary.from)
          .add("subject", result.example->summary.subject)
          .add("label", to_string(label))
          .add("score", result.score);
    }
  }
  return json.add("worst_mistakes", worst_mistakes);
}

std::string format_evaluation(std::string_view method, const Metrics& metrics) {
  std::string text = std::format("{}\n{}\n\n", format_headline(metrics), method);
  for (const auto& [name, value] : format_metrics(metrics))
    text += std::format("{:<33}{}\n", name, value);
  text +=
      std::format("\n{:<33}{:>8}{:>8}{:>8}",
                  std::format("at cutoffs {} and {}", metrics.cutoffs.spam, metrics.cutoffs.ham),
                  "spam", "unsure", "ham");
  std::string worst_mistakes;
  for (const Label label : {Label::ham, Label::spam}) {
    const auto [spam_count, unsure_count, ham_count] = metrics.verdict_counts[label];
    text += std::format("\n{:<33}{:>8}{:>8}{:>8}",
                        std::format("{} {}", metrics.scores[label].size(), to_string(label)),
                        spam_count, unsure_count, ham_count);
    for (const evaluate::EvaluationResult& result : metrics.worst_errors[label]) {
      const auto& [from, subject] = result.example->summary;
      worst_mistakes += std::format("\n{:<5}{:>+7.2f}  ", to_string(label), result.score);
      for (const std::string& line : {from, subject}) {
        if (!line.empty())
          worst_mistakes +=
              std::format("{}\n{:14}", utf8::escape_for_terminal(line, kMaxSummaryFieldBytes), "");
      }
      worst_mistakes += utf8::escape_for_terminal(result.example->name);
    }
  }
  return worst_mistakes.empty()
             ? text
             : text + "\n\nThe worst mistakes, which are often wrong labels:" + worst_mistakes;
}

int run_eval(const Arguments& arguments, Output& output) {
  const Option* method = select_evaluation_method(arguments);
  auto sources = get_labelled_sources(arguments);
  for (pipeline::Source& source : sources) source.should_skip_sent = source.is_automatic;
  console::Console observer(arguments, sources);
  const training::StoreOptions store_options{"", get_model(arguments), get_max_messages(arguments),
                                             get_classifier_options(arguments)};
  const evaluate::EvaluationOptions evaluation_options{store_options, observer};
  const auto examples = evaluate::read_examples(
      sources, evaluation_options.store_options.model.value_or(Model{}).kind,
      get_job_count(arguments), observer);
  JsonObject json;
  console::report_labeled_sources(sources, observer, json);
  if (examples.size() < 2)
    throw Error(
        ErrorKind::invalid_data,
        std::format("too few messages to evaluate: got {}, expected at least 2", examples.size()));
  const EvaluationRun evaluation = run_evaluation(arguments, method, examples, evaluation_options);
  const Metrics metrics =
      evaluate::compute_metrics(evaluation.results, store_options.classifier_options.cutoffs);
  console::print_result(arguments, output, evaluation_to_json(evaluation.method, metrics, json),
                        format_evaluation(evaluation.method, metrics));
  if (const std::string path = arguments.get_string(kScores); !path.empty()) {
    std::string score_lines;
    for (const evaluate::EvaluationResult& result : evaluation.results) {
      score_lines += std::format("{} {}\n", to_string(result.example->label), result.score);
    }
    write_file(path, score_lines);
  }
  if (const std::string path = arguments.get_string(kReport); !path.empty()) {
    write_file(path, render_report_page(evaluation.method, metrics,
                                        compute_learning_curve(examples, evaluation_options)));
  }
  return observer.finish_reporting();
}

}  // namespace

Command make_eval_command() {
  return {
      {"eval", "", "Measure accuracy on labelled mail",
       "It trains and classifies with a temporary store, and never accesses yours.",
       append_table_options({&kSpam,      &kHam,          &kAutoLabel,  &kIndex,     &kOnline,
                             &kFolds,     &kTrainFirst,   &kScores,     &kReport,    &kSpamFolder,
                             &kHamFolder, &kIgnoreFolder, &kSpamCutoff, &kHamCutoff, &kAllow,
                             &kBlock,     &kAuthservId,   &kModel,      &kSmoothing, &kMaxMessages,
                             &kJobs,      &kVerbose}),
       "chaff eval --spam ~/Maildir/.Junk --ham ~/Maildir/cur --report report.html"},
      run_eval};
}

}  // namespace chaff::cli
