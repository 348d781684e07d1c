#include "apps/console/console.hpp"

#include <format>

#include "apps/options/definitions.hpp"
#include "base/common/join.hpp"
#include "base/io/output.hpp"

namespace chaff::console {

Console::Console(const options::Arguments& arguments, std::span<const pipeline::Source> sources,
                 BarVisibility bar_visibility)
    : sources_(sources),
      is_verbose_(arguments.get_flag(options::kVerbose)),
      is_quiet_(arguments.get_flag(options::kQuiet)),
      progress_bar_(bar_visibility == BarVisibility::shown) {}

void Console::on_message_done(std::string_view name, std::uint64_t stored_bytes,
                              mail::ExceededLimits limits) {
  if (limits.has_any()) progress_bar_.erase();
  warn_if_truncated(name, limits);
  processed_bytes_ += stored_bytes;
  progress_bar_.update("reading", ++message_count_, [this] {
    if (!total_bytes_) total_bytes_ = pipeline::estimate_stored_bytes(sources_);
    return *total_bytes_ == 0
               ? 0
               : static_cast<double>(processed_bytes_) / static_cast<double>(*total_bytes_);
  });
}

void Console::on_file_error(const Error& error) {
  on_warning(error.what());
  if (exit_status_ == EX_OK) exit_status_ = error.get_exit_status();
}

void Console::on_skipped(std::string_view name, std::string_view reason) {
  if (is_verbose_) return on_warning(std::format("{}: skipped: {}", name, reason));
  SkippedGroup& skipped_group = skipped_by_reason_[std::string(reason)];
  if (skipped_group.count++ == 0) skipped_group.first_name = name;
}

void Console::on_warning(std::string_view text) {
  progress_bar_.erase();
  print_notice(program_, text);
}

void Console::on_progress(std::string_view stage, std::size_t done_count, std::size_t total_count) {
  progress_bar_.update(stage, done_count, [=] {
    return static_cast<double>(done_count) / static_cast<double>(total_count);
  });
}

int Console::finish_reporting() {
  progress_bar_.erase();
  if (is_quiet_) skipped_by_reason_.clear();
  for (const auto& [reason, skipped_group] : skipped_by_reason_) {
    const std::string count_suffix =
        std::format(" (and {} more; --verbose lists them)", skipped_group.count - 1);
    on_warning(std::format("{}: skipped: {}{}", skipped_group.first_name, reason,
                           skipped_group.count > 1 ? count_suffix : ""));
  }
  skipped_by_reason_.clear();
  return exit_status_;
}

void warn_if_truncated(std::string_view name, mail::ExceededLimits limits) {
  if (!limits.has_any()) return;
  const std::string_view hint = limits.contains(mail::Limit::poppler)
                                    ? " (cannot run pdftotext or pdfinfo: install poppler-utils)"
                                    : "";
  print_notice("chaff", std::format("{}: only partly read: exceeded the limit on {}{}", name,
                                    join_strings(limits.get_names(), ", "), hint));
}

}  // namespace chaff::console
