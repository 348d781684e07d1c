#include "apps/console/results.hpp"

#include <format>

#include "apps/options/definitions.hpp"
#include "base/common/utf8.hpp"

namespace chaff::console {
namespace {

void print_suspected_mislabels(const options::Arguments& arguments, Output& output,
                               std::span<const training::SuspectedMislabel> suspected_mislabels) {
  if (suspected_mislabels.empty()) return;
  const bool should_list_sources = arguments.get_flag(options::kVerbose);
  output.write_line(std::format("{} probably mislabeled{}", suspected_mislabels.size(),
                                should_list_sources ? ":" : "; --verbose lists them."));
  for (const auto& [source, label] :
       should_list_sources ? suspected_mislabels : suspected_mislabels.first(0))
    output.write_line(
        std::format("labeled as {}\t{}", to_string(label), utf8::escape_for_terminal(source)));
}

}  // namespace

JsonObject result_to_json(std::string_view source, const inference::ClassificationResult& result) {
  JsonObject json;
  json.add("source", source)
      .add("verdict", to_string(result.verdict))
      .add("probability", result.probability)
      .add("score", result.score);
  if (result.verdict_source != inference::VerdictSource::score)
    json.add("basis", to_string(result.verdict_source));
  if (result.limits.has_any()) json.add("limits", result.limits.get_names());
  if (!result.reason.empty()) json.add("reason", result.reason);
  return json;
}

void print_result(const options::Arguments& arguments, Output& output, const JsonObject& json,
                  std::string_view text) {
  output.write_line(arguments.get_flag(options::kJson) ? json.serialize() : text);
}

void print_totals(const options::Arguments& arguments, Output& output, std::string_view prefix,
                  const Totals& totals, JsonObject json) {
  const auto [spam, ham] = totals.message_counts;
  print_result(arguments, output, json.add("spam_messages", spam).add("ham_messages", ham),
               std::format("{} {} spam and {} ham", prefix, spam, ham));
}

void print_plan_summary(const options::Arguments& arguments, Output& output,
                        const training::TrainReport& report, std::int64_t waiting_count) {
  print_result(arguments, output,
               JsonObject()
                   .add("new", report.added_count)
                   .add("corrected", report.corrected_count)
                   .add("waiting", waiting_count),
               std::format("would learn {} and correct {}; {} would wait", report.added_count,
                           report.corrected_count, waiting_count));
}

void print_train_report(const options::Arguments& arguments, Output& output,
                        const training::TrainReport& report,
                        std::optional<std::int64_t> waiting_count, JsonObject json) {
  std::vector<JsonObject> suspected_mislabels;
  for (const auto& [source, label] : report.suspected_mislabels)
    suspected_mislabels.emplace_back().add("source", source).add("label", to_string(label));
  json.add("new", report.added_count)
      .add("corrected", report.corrected_count)
      .add("already_known", report.known_count)
      .add("overruled", report.overruled_count)
      .add("renewed", report.retokenized_count)
      .add("pruned", report.pruned_count)
      .add("doubted", report.suspected_mislabels.size())
      .add("doubted_messages", suspected_mislabels);
  std::string text = std::format("{} new, {} corrected, {} already known", report.added_count,
                                 report.corrected_count, report.known_count);
  if (report.overruled_count > 0)
    text += std::format(", {} overruled by a verified label", report.overruled_count);
  if (report.retokenized_count > 0)
    text += std::format(", {} retokenized for this version", report.retokenized_count);
  if (waiting_count) {
    json.add("waiting", *waiting_count);
    text += std::format(", {} waiting", *waiting_count);
  }
  if (report.pruned_count > 0)
    text += std::format(", {} forgotten to stay within --max-messages", report.pruned_count);
  print_totals(arguments, output, text + "; the store has", report.totals, json);
  if (arguments.get_flag(options::kJson)) return;
  print_suspected_mislabels(arguments, output, report.suspected_mislabels);
  const std::string missing_training =
      classify::describe_missing_training(report.model, report.totals);
  if (!missing_training.empty()) {
    output.write_line(
        std::format("Every verdict is unsure until it has learned {}.", missing_training));
  }
}

}  // namespace chaff::console
