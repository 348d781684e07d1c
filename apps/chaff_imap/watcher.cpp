#include "apps/chaff_imap/watcher.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <format>
#include <thread>

#include "apps/chaff_imap/reporter.hpp"
#include "apps/chaff_imap/secret.hpp"
#include "apps/chaff_imap/usage.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/help.hpp"
#include "apps/options/settings.hpp"
#include "sync/account/account.hpp"
#include "sync/imap/errors.hpp"
#include "sync/imap/login.hpp"

namespace chaff::chaff_imap {
namespace {

using namespace options;
using namespace std::chrono_literals;
using account::ScanDepth;
using std::chrono::seconds;
using Clock = std::chrono::system_clock;  // Advances during system suspend.

constexpr seconds kDefaultInterval = 1min;
// RFC 2177 requires clients to end an IDLE within 29 minutes.
constexpr seconds kMaxInterval = 25min;
constexpr int kIntervalsPerFullScan = 10;
constexpr seconds kMaxBackoff = 5min;
// Connection attempts with --once: enough to skip a message that makes the server disconnect.
constexpr int kMaxAttempts = 5;

std::atomic<bool> is_stopping{false};

void install_signal_handlers() {
  struct sigaction action{};
  action.sa_handler = [](int) { is_stopping = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);  // A second signal kills.
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

void sleep_unless_stopped(seconds duration) {
  for (const auto deadline = Clock::now() + duration; Clock::now() < deadline && !is_stopping;)
    std::this_thread::sleep_for(200ms);
}

imap::ConnectionOptions make_connection_options(const Arguments& arguments) {
  const std::string url =
      arguments.get_operands().empty() ? arguments.get_string(kUrl) : arguments.get_operands()[0];
  if (url.empty())
    throw Error(ErrorKind::usage, "missing account URL: expected imaps://USER@HOST; see --help");
  return {imap::parse_url(url), arguments.get_string(kCaFile),
          seconds(arguments.get_integer(kTimeout, 1, 3600).value_or(imap::kDefaultTimeout.count())),
          &is_stopping};
}

account::AccountOptions make_account_options(const Arguments& arguments, const imap::Url& url) {
  if (arguments.get_string(kPasswordCommand).empty())
    throw Error(ErrorKind::usage, "give --password-command, a command that prints the password");
  return {.name = url.get_account_name(),
          .user = url.user,
          .store = get_store_options(arguments),
          .pass_options = {get_duration_from_days(arguments, kGraceDays)
                               .value_or(feedback::kDefaultGracePeriod),
                           arguments.get_flag(kDryRun)},
          .roles = get_folder_roles(arguments),

          .restore_ham = arguments.get_flag(kRestoreHam),
          .job_count = get_job_count(arguments)};
}

class Watcher {
 public:
  explicit Watcher(const Arguments& arguments)
      : arguments_(arguments),
        connection_options_(make_connection_options(arguments)),
        interval_(arguments.get_integer(kInterval, 1, kMaxInterval.count())
                      .value_or(kDefaultInterval.count())),
        is_once_(arguments.get_flag(kOnce) || arguments.get_flag(kDryRun)),
        reporter_(arguments),
        account_(make_account_options(arguments, connection_options_.url), reporter_) {}

  int run() {
    while (!is_stopping) {
      try {
        run_session();
        break;
      } catch (const imap::CancelledError&) {
        break;
      } catch (const Error& error) {
        reporter_.finish();
        if (!should_retry(error)) throw;
        const seconds backoff = std::min(seconds(1 << std::min(failure_count_++, 10)), kMaxBackoff);
        reporter_.print_notice_line(
            std::format("{}; trying again in {} s", error.what(), is_once_ ? 1 : backoff.count()));
        sleep_unless_stopped(is_once_ ? 1s : backoff);
      }
    }
    const int exit_status = reporter_.finish();
    return is_once_ ? exit_status : EX_OK;
  }

 private:
  // Configuration errors occur before the first login, and are fatal. Later errors may be
  // transient, such as a captive portal or a restore of the store in progress.
  [[nodiscard]] bool should_retry(const Error& error) const {
    if (dynamic_cast<const imap::AuthenticationError*>(&error) != nullptr) return false;
    const bool is_connection_error = dynamic_cast<const imap::ConnectionError*>(&error) != nullptr;
    if (is_once_) return is_connection_error && has_logged_in_ && failure_count_ + 1 < kMaxAttempts;
    return is_connection_error || has_logged_in_;
  }

  void run_session() {
    imap::Session session(connection_options_);
    if (!session.is_preauthenticated()) {
      log_in(
          session,
          arguments_.get_flag(kOauth) ? imap::SecretKind::oauth_token : imap::SecretKind::password,
          run_password_command(arguments_.get_string(kPasswordCommand)));
    }
    has_logged_in_ = true;
    imap::Client client(session);
    const auto connect_time = Clock::now();
    auto last_full_scan_time = connect_time;
    for (ScanDepth scan_depth = ScanDepth::full;;) {
      reporter_.report_sync_cycle(account_.run_sync_cycle(client, scan_depth));
      if (is_once_) return session.log_out();
      scan_depth = account_.wait_for_inbox_change(client, interval_);
      // Resets the backoff only after `interval_`, to avoid rapid reconnects to a server that
      // disconnects after every cycle.
      if (Clock::now() - connect_time >= interval_) failure_count_ = 0;
      if (Clock::now() - last_full_scan_time < interval_ * kIntervalsPerFullScan) continue;
      last_full_scan_time = Clock::now();
      scan_depth = ScanDepth::full;
      account_.retry_failed_downloads();
    }
  }

  const Arguments& arguments_;
  imap::ConnectionOptions connection_options_;
  seconds interval_;
  bool is_once_;
  Reporter reporter_;
  account::Account account_;
  bool has_logged_in_ = false;
  int failure_count_ = 0;
};

}  // namespace

int run_chaff_imap(std::span<const std::string> raw_arguments) {
  Arguments arguments(raw_arguments, get_usage());
  if (arguments.get_flag(kHelp))
    return print_program_output(format_help("chaff-imap", get_usage()));
  if (arguments.get_flag(kVersion))
    return print_program_output(std::format("chaff-imap {}\n", get_version()));
  load_config(arguments, get_usage());
  install_signal_handlers();
  return Watcher(arguments).run();
}

}  // namespace chaff::chaff_imap
