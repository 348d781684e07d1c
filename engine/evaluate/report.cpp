#include "engine/evaluate/report.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "base/common/utf8.hpp"
#include "engine/evaluate/plot.hpp"

namespace chaff::evaluate {
namespace {

constexpr std::string_view kHtmlHead = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>chaff evaluation</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 1200px; margin: 1.5em auto;
  padding: 0 1em }
h1 { font-size: 1.5em; margin: 0 } h2 { font-size: 1.05em; margin: 1.2em 0 .3em }
.row { display: grid; grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); gap: 0 2em }
table { border-collapse: collapse; width: 100% }
th, td { padding: .2em .5em .2em 0; border-bottom: 1px solid #e4e4e4; text-align: right }
th { font-weight: normal; color: #555 } tr > :first-child { text-align: left; overflow-wrap: anywhere }
p { color: #555; margin: .2em 0 } svg text { font-size: 12px; fill: #444 } polyline { fill: none; stroke-width: 2 }
.grid { stroke: #e4e4e4 } .marker { stroke: #555; stroke-dasharray: 4 3 }
.spam { stroke: #d55e00; color: #b34f00 } .ham { stroke: #0072b2; color: #0072b2 }
.error { stroke: #333 } circle { fill: #333 } small { color: #666 }
</style>
)";

constexpr int kHistogramBinCount = 60;

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char c : utf8::escape_for_terminal(text)) {
    const bool is_markup = c == '&' || c == '<' || c == '>' || c == '"';
    html += is_markup ? std::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return html;
}

std::string render_section(std::string_view title, std::string_view content,
                           std::string_view description = {}) {
  return std::format("<section><h2>{}</h2>{}<p>{}</p></section>\n", title, content, description);
}

double to_percent(std::size_t count, std::size_t total) {
  return 100.0 * static_cast<double>(count) / static_cast<double>(total);
}

// Returns the largest power of ten at or below 100 / `message_count`, capped at 1.
double compute_min_axis_percent(std::size_t message_count) {
  return std::min(1.0, std::pow(10.0, std::floor(std::log10(to_percent(1, message_count)))));
}

std::string render_roc_plot(const Scores& scores) {
  Plot plot(
      {"ham lost (%)", compute_min_axis_percent(scores.ham.size()), 100, Scale::logarithmic},
      {"spam missed (%)", compute_min_axis_percent(scores.spam.size()), 100, Scale::logarithmic});
  std::vector<Point> points;
  for (std::size_t false_positive_count = 0; false_positive_count < scores.ham.size();
       ++false_positive_count) {
    const double false_positive_percent = to_percent(false_positive_count, scores.ham.size());
    const double false_negative_percent =
        100 * compute_false_negative_rate(scores, false_positive_percent / 100);
    points.push_back({false_positive_percent, false_negative_percent});
    points.push_back(
        {to_percent(false_positive_count + 1, scores.ham.size()), false_negative_percent});
  }
  plot.add_line(points, "error");
  return plot.render_svg("ROC curve");
}

std::string render_score_plot(const Metrics& metrics) {
  const Scores& scores = metrics.scores;
  constexpr double kMinScoreExtent = 6;
  constexpr double kMaxScoreExtent = 60;
  const double min_score = std::clamp(std::min(scores.ham.front(), scores.spam.front()),
                                      -kMaxScoreExtent, -kMinScoreExtent);
  const double max_score =
      std::clamp(std::max(scores.ham.back(), scores.spam.back()), kMinScoreExtent, kMaxScoreExtent);
  const double bin_width = (max_score - min_score) / kHistogramBinCount;
  PerClass<std::vector<Point>> outlines;
  double max_bin_count = 10;
  for (const Label label : {Label::ham, Label::spam}) {
    std::vector<double> counts(kHistogramBinCount);
    for (const double score : scores[label]) {
      ++counts[static_cast<std::size_t>(
          std::clamp((score - min_score) / bin_width, 0.0, kHistogramBinCount - 1.0))];
    }
    double bin_edge = min_score;
    for (const double count : counts) {
      outlines[label].push_back({bin_edge, count});
      outlines[label].push_back({bin_edge += bin_width, count});
      max_bin_count = std::max(max_bin_count, count);
    }
  }
  Plot plot({"score", min_score, max_score, Scale::linear},
            {"messages", 0.5, max_bin_count * 3, Scale::logarithmic});
  for (const Label label : {Label::ham, Label::spam})
    plot.add_line(outlines[label], to_string(label));
  plot.add_marker(classify::probability_to_score(metrics.cutoffs.ham), "ham");
  plot.add_marker(classify::probability_to_score(metrics.cutoffs.spam), "spam");
  return plot.render_svg("Scores by class");
}

std::string render_learning_curve(std::span<const CurvePoint> curve) {
  if (curve.empty()) return "<p>The last quarter of the messages does not have both classes.</p>";
  std::vector<Point> points;
  double min_error_percent = 1;
  for (const auto [training_count, area] : curve) {
    points.push_back({static_cast<double>(training_count), 100 * area});
    min_error_percent = std::min(
        min_error_percent, std::pow(10.0, std::floor(std::log10(std::max(100 * area, 1e-4)))));
  }
  Plot plot({"messages learned", 10, std::max(100.0, points.back().x * 1.2), Scale::logarithmic},
            {"(1-ROCA)%", min_error_percent, 100, Scale::logarithmic});
  plot.add_line(points, "error");
  plot.add_dots(points, "error");
  return plot.render_svg("Learning curve");
}

std::string render_metrics_table(const Metrics& metrics) {
  std::string rows;
  for (const auto& [name, value] : format_metrics(metrics)) {
    rows += std::format("<tr><th>{}<td>{}", name, value);
  }
  return "<table>" + rows + "</table>";
}

std::string render_confusion_matrix(const Metrics& metrics) {
  std::string rows = "<tr><th>classified as<th>spam<th>unsure<th>ham";
  for (const Label label : {Label::spam, Label::ham}) {
    const auto [spam, unsure, ham] = metrics.verdict_counts[label];
    rows += std::format("<tr><th>{} {}", metrics.scores[label].size(), to_string(label));
    for (const std::size_t count : {spam, unsure, ham}) {
      rows +=
          std::format("<td>{} ({:.2f}%)", count, to_percent(count, metrics.scores[label].size()));
    }
  }
  return "<table>" + rows + "</table>";
}

std::string render_error_table(const std::vector<EvaluationResult>& worst_errors) {
  if (worst_errors.empty()) return "<p>No message has a score with the wrong sign.</p>";
  std::string rows = "<tr><th>sender and subject<th>verdict<th>score";
  for (const EvaluationResult& result : worst_errors) {
    const auto& [from, subject] = result.example->summary;
    rows += std::format(
        "<tr><td><bdi>{}</bdi><br><bdi><strong>{}</strong></bdi><br><small>{}</"
        "small><td>{}<td>{:+.2f}",
        escape_html(from), escape_html(subject), escape_html(result.example->name),
        to_string(result.verdict), result.score);
  }
  return "<table>" + rows + "</table>";
}

}  // namespace

std::string format_headline(const Metrics& metrics) {
  return std::format("caught {} of {} spam, lost {} of {} ham",
                     metrics.verdict_counts.spam.spam_count, metrics.scores.spam.size(),
                     metrics.verdict_counts.ham.spam_count, metrics.scores.ham.size());
}

std::vector<std::pair<std::string, std::string>> format_metrics(const Metrics& metrics) {
  const auto [area, low, high] = metrics.area_above_roc;
  const auto& recommended = metrics.recommended_cutoffs;
  const std::string recommendation =
      recommended
          ? std::format("--spam-cutoff {} --ham-cutoff {}", recommended->spam, recommended->ham)
          : std::format("the defaults; a recommendation needs {} ham", kMinHamForRecommendation);
  return {{"(1-ROCA)%", std::format("{:.4f} (95% interval {:.4f} to {:.4f})", 100 * area, 100 * low,
                                    100 * high)},
          {"spam missed at 0.1% of ham lost",
           std::format("{:.2f}%", 100 * metrics.false_negative_rate_at_0_1_percent)},
          {"spam missed at 1% of ham lost",
           std::format("{:.2f}%", 100 * metrics.false_negative_rate_at_1_percent)},
          {"Matthews correlation", std::format("{:.4f}", metrics.matthews_correlation)},
          {"suggested cutoffs", recommendation}};
}

std::string render_report_page(std::string_view method, const Metrics& metrics,
                               std::span<const CurvePoint> curve) {
  const auto render_row = [](const std::string& sections) {
    return "<div class=\"row\">" + sections + "</div>\n";
  };
  std::string page = std::format("{}<h1>chaff {}</h1><p>{}</p>\n", kHtmlHead,
                                 format_headline(metrics), escape_html(method));
  page += render_row(render_section("Accuracy", render_metrics_table(metrics)) +
                     render_section("Verdicts", render_confusion_matrix(metrics),
                                    std::format("Spam from a probability of {}; ham below {}.",
                                                metrics.cutoffs.spam, metrics.cutoffs.ham)));
  page += render_row(render_section("Ham that looks most like spam",
                                    render_error_table(metrics.worst_errors.ham),
                                    "The largest errors are often mislabeled messages.") +
                     render_section("Spam that looks most like ham",
                                    render_error_table(metrics.worst_errors.spam)));
  page += render_row(
      render_section("ROC", render_roc_plot(metrics.scores),
                     "Each cutoff trades one error for the other.") +
      render_section(
          "Scores", render_score_plot(metrics),
          R"(True <b class="ham">ham</b> and <b class="spam">spam</b>, with the cutoffs.)") +
      render_section("Learning curve", render_learning_curve(curve),
                     "The error on the last quarter of the messages."));
  return page + "</html>\n";
}

}  // namespace chaff::evaluate
