#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "apps/console/progress_bar.hpp"
#include "apps/options/arguments.hpp"
#include "engine/pipeline/observer.hpp"
#include "engine/pipeline/source.hpp"

namespace chaff::console {

/// Reports progress and skipped input on standard error.
class Console : public pipeline::Observer {
 public:
  enum class BarVisibility : std::uint8_t { shown, hidden };

  /// `program` must be a string literal, because it is not copied.
  Console(std::string_view program, const options::Arguments& arguments) : Console(arguments) {
    program_ = program;
  }
  explicit Console(const options::Arguments& arguments,
                   std::span<const pipeline::Source> sources = {},
                   BarVisibility bar_visibility = BarVisibility::shown);

  void on_message_done(std::string_view name, std::uint64_t stored_bytes,
                       mail::ExceededLimits limits) override;
  void on_file_error(const Error& error) override;
  void on_skipped(std::string_view name, std::string_view reason) override;
  void on_warning(std::string_view text) override;
  void on_progress(std::string_view stage, std::size_t done_count,
                   std::size_t total_count) override;

  /// Call before writing a line to standard output.
  void erase_progress_bar() { progress_bar_.erase(); }

  /// Prints a summary of the input skipped since the last call. Returns the exit status of the
  /// first unreadable file, or EX_OK.
  int finish_reporting();

 private:
  struct SkippedGroup {
    std::string first_name;
    std::size_t count = 0;
  };

  std::string_view program_ = "chaff";
  std::span<const pipeline::Source> sources_;
  bool is_verbose_;
  bool is_quiet_;
  ProgressBar progress_bar_;
  std::size_t message_count_ = 0;
  std::uint64_t processed_bytes_ = 0;
  std::optional<std::uint64_t> total_bytes_;
  std::map<std::string, SkippedGroup, std::less<>> skipped_by_reason_;
  int exit_status_ = EX_OK;
};

/// Warns that the message `name` was only partly parsed, if any of `limits` was reached.
void warn_if_truncated(std::string_view name, mail::ExceededLimits limits);

}  // namespace chaff::console
