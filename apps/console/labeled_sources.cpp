#include "apps/console/labeled_sources.hpp"

#include <format>
#include <vector>

namespace chaff::console {

void report_labeled_sources(std::span<const pipeline::Source> sources, pipeline::Observer& observer,
                            JsonObject& json) {
  std::vector<JsonObject> json_sources;
  for (const pipeline::Source& source : sources) {
    if (!source.summary) continue;
    const mailbox::LabelSummary& summary = *source.summary;
    if (summary.ignored_takeout_count > 0) {
      observer.on_warning(
          std::format("{}: ignored the Gmail labels of {} messages, because their mbox does not "
                      "start as a Takeout does",
                      source.path, summary.ignored_takeout_count));
    }
    const bool is_export = source.is_automatic || summary.has_takeout;
    if (!is_export && summary.skipped_count == 0) continue;
    observer.on_warning(
        std::format("{}: read by its {}: {} spam, {} ham, {} sent, {} skipped", source.path,
                    summary.has_takeout ? "Gmail labels" : "folder names", summary.spam_count,
                    summary.ham_count, summary.sent_count, summary.skipped_count));
    if (is_export && !summary.has_spam && !source.is_sent) {
      observer.on_warning(
          std::format("{}: no spam found; if its spam folder or label has another name, run again "
                      "with --auto-label and --spam-folder NAME",
                      source.path));
    }
    json_sources.emplace_back()
        .add("source", source.path)
        .add("spam", summary.spam_count)
        .add("ham", summary.ham_count)
        .add("sent", summary.sent_count)
        .add("skipped", summary.skipped_count);
  }
  if (!json_sources.empty()) json.add("labeled_sources", json_sources);
}

}  // namespace chaff::console
