#pragma once

#include <set>

#include "apps/console/console.hpp"
#include "base/formats/json.hpp"
#include "base/io/output.hpp"
#include "sync/account/sync_context.hpp"

namespace chaff::chaff_imap {

/// Prints the results of sync cycles. A warning that recurs in consecutive cycles is printed once.
class Reporter : public account::Listener {
 public:
  explicit Reporter(const options::Arguments& arguments);

  void on_folders_refreshed(const account::FolderList& folders,
                            const store::ImapState& state) override;
  void on_download_progress(std::size_t done_count, std::size_t total_count) override;
  void on_message_moved(const account::MessageMove& move) override;

  void on_message_done(std::string_view name, std::uint64_t stored_bytes,
                       mail::ExceededLimits limits_hit) override;
  void on_file_error(const Error& error) override;
  void on_skipped(std::string_view name, std::string_view reason) override;
  void on_warning(std::string_view text) override;

  void report_sync_cycle(const account::SyncCycleReport& report);
  /// Prints a summary of the skipped messages. Returns the exit status.
  int finish();
  /// Prints `text` without the deduplication that applies to warnings.
  void print_notice_line(std::string_view text) { console_.on_warning(text); }

 private:
  void print_record(const JsonObject& json, std::string_view text);

  const options::Arguments& arguments_;
  console::Console console_;
  Output output_;
  bool is_dry_run_;
  /// Print only errors and warnings, since cron mails any output to the user.
  bool is_quiet_;
  bool has_reported_ = false;
  int exit_status_ = EX_OK;
  std::set<std::string, std::less<>> warnings_;  // Of the current sync cycle.
  std::set<std::string, std::less<>> previous_warnings_;
};

}  // namespace chaff::chaff_imap
