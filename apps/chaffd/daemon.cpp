#include "apps/chaffd/daemon.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <flat_map>
#include <format>
#include <optional>
#include <thread>
#include <utility>

#include "apps/chaffd/shutdown_timer.hpp"
#include "apps/chaffd/usage.hpp"
#include "apps/options/definitions.hpp"
#include "apps/options/help.hpp"
#include "apps/options/settings.hpp"
#include "base/common/ascii.hpp"
#include "base/io/file.hpp"
#include "base/io/output.hpp"
#include "engine/training/replication.hpp"
#include "mail/mailbox/text_file.hpp"
#include "server/cluster/follower.hpp"
#include "server/protocols/listener.hpp"
#include "store/exposure.hpp"

namespace chaff::chaffd {
namespace {

using namespace options;
using namespace std::chrono_literals;
using server::Protocol;
using Addresses = std::flat_map<Protocol, server::Address>;

// A server with an empty store would pass spam, so it first waits for the initial cluster
// synchronization.
constexpr auto kInitialSyncTimeout = 60s;
constexpr auto kDrainTimeout = 30s;
constexpr auto kBackgroundWorkTimeout = 2s;
// Also gives a request that has arrived time to be read.
constexpr auto kDrainPollInterval = 100ms;

mode_t parse_socket_mode(const Arguments& arguments) {
  const std::string text =
      arguments.find(kSocketMode) != nullptr ? arguments.get_string(kSocketMode) : "660";
  mode_t mode = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mode, 8);
  if (error != std::errc{} || *end != '\0' || mode > kPermissionBits)
    throw arguments.make_invalid_value_error(kSocketMode, "a mode such as 660");
  return mode;
}

Addresses parse_addresses(const Arguments& arguments) {
  Addresses addresses;
  for (const auto& [protocol, option] : {std::pair{Protocol::milter, &kMilter},
                                         {Protocol::spamd, &kSpamd},
                                         {Protocol::http, &kHttp}}) {
    if (arguments.find(*option) == nullptr) continue;
    const auto address =
        server::parse_address(arguments.get_string(*option), parse_socket_mode(arguments));
    if (!address)
      throw arguments.make_invalid_value_error(*option,
                                               "HOST:PORT, or unix:PATH of up to 107 bytes");
    addresses[protocol] = *address;
  }
  if (addresses.empty())
    throw Error(ErrorKind::usage, "one of --milter, --spamd or --http is required; see --help");
  return addresses;
}

server::Policy parse_policy(const Arguments& arguments) {
  server::Policy policy;
  if (const std::string path = arguments.get_string(kPasswordFile); !path.empty()) {
    policy.password =
        ascii::trim(ascii::get_first_line(ascii::trim(mailbox::read_text_file(path, {}))));
    if (policy.password.empty())
      throw Error(ErrorKind::config, path + ": the password file is empty");
  }
  for (const Setting& setting : arguments.get_settings()) {
    if (setting.option != &kTrustedNetwork) continue;
    const auto network = server::parse_network(setting.value);
    if (!network)
      throw Arguments::make_invalid_value_error(
          setting, "one network, such as 192.0.2.0/24 or 2001:db8::/32");
    policy.trusted_networks.push_back(*network);
  }
  policy.verdict_fields = get_verdict_fields(arguments);
  policy.folder_roles = get_folder_roles(arguments);
  policy.is_tell_allowed = arguments.get_flag(kAllowTell);
  policy.reject_cutoff = arguments.get_double(kRejectCutoff, get_cutoffs(arguments).spam, 1);
  if (const auto seconds = arguments.get_integer(kIdleTimeout, 1, 3600))
    policy.idle_timeout = std::chrono::seconds(*seconds);
  if (const auto max_connections = arguments.get_integer(kMaxConnections, 1, 100'000))
    policy.max_connections = static_cast<std::size_t>(*max_connections);
  return policy;
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

// Call before any thread starts, so that all threads inherit the mask and only `sigwait` receives
// these signals.
sigset_t block_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal_number : {SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&signals, signal_number);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void drain_requests(server::ServerLoad& load) {
  const auto deadline = std::chrono::steady_clock::now() + kDrainTimeout;
  do {
    std::this_thread::sleep_for(kDrainPollInterval);
  } while (load.requests.get_usage() > 0 && std::chrono::steady_clock::now() < deadline);
}

void try_leave_cluster(const std::string& path) {
  try {
    if (training::leave_cluster({.path = path, .busy_timeout = 1s}))
      server::write_log("the store has left its cluster because --cluster is not set");
  } catch (const Error&) {
    return;  // The next write leaves the cluster, and the health check reports the store's error.
  }
}

int run_server(const Arguments& arguments) {
  std::jthread shutdown_timer;  // Declared first, so that it covers all other destructors.
  const Addresses addresses = parse_addresses(arguments);
  training::StoreOptions store_options = get_store_options(arguments);
  const std::string cluster_url = arguments.get_string(kCluster);
  // Otherwise the outbox would grow with no follower to send it.
  store_options.should_leave_cluster = cluster_url.empty();
  multiuser::MultiUserFilter filter(store_options,
                                    arguments.find(kUsers) == nullptr
                                        ? multiuser::UserDirectory()
                                        : load_user_directory(arguments, "chaffd"),
                                    get_classifier_options(arguments), server::write_log);
  server::Service service(filter, parse_policy(arguments));
  raise_descriptor_limit();
  const sigset_t signals = block_signals();
  std::optional<cluster::Follower> follower;  // Outlives the listener, which reads its metrics.
  server::Listener listener(service, get_job_count(arguments));
  for (const auto& [protocol, address] : addresses) listener.listen(protocol, address);

  if (cluster_url.empty()) {
    try_leave_cluster(store_options.path);
  } else {
    const bool is_new_store = !store::path_exists(store_options.path);
    follower.emplace(cluster_url, store_options.path, arguments.get_string(kUsers),
                     server::write_log,
                     [&filter](const std::string& path) { filter.reopen_store(path); });
    if (is_new_store) follower->wait_until_synced(kInitialSyncTimeout);
    service.set_extra_metrics([&follower] { return follower->format_metrics(); });
  }
  listener.start();
  if (const std::string health_error = service.get_health_error(); !health_error.empty())
    server::write_log("not healthy: " + health_error);
  if (const auto warning = store::describe_exposure(store_options.path))
    server::write_log(*warning);
  server::write_log("ready");

  // There is nothing to reload or reopen, so SIGHUP does nothing.
  for (int signal_number = SIGHUP; signal_number == SIGHUP;) ::sigwait(&signals, &signal_number);

  service.get_load().is_stopping = true;
  // Unlinks the sockets now, because a new server process may own the paths by the time requests
  // are drained.
  for (const auto& [protocol, address] : addresses) ::unlink(address.path.c_str());
  listener.stop_accepting();
  drain_requests(service.get_load());
  server::write_log("stopped");
  shutdown_timer = start_shutdown_timer(kBackgroundWorkTimeout);
  return EX_OK;
}

}  // namespace

int run_daemon(std::span<const std::string> raw_arguments) {
  Arguments arguments(raw_arguments, get_usage());
  if (arguments.get_flag(kHelp)) return print_program_output(format_help("chaffd", get_usage()));
  if (arguments.get_flag(kVersion))
    return print_program_output(std::format("chaffd {}\n", get_version()));
  load_config(arguments, get_usage());
  if (arguments.find(kPrintStorePath) == nullptr) return run_server(arguments);
  if (arguments.find(kUsers) == nullptr)
    throw Error(ErrorKind::usage, "--store-of requires --users");
  return print_program_output(resolve_user_store(load_user_directory(arguments, "chaffd"),
                                                 arguments.get_string(kPrintStorePath), "chaffd") +
                              '\n');
}

}  // namespace chaff::chaffd
