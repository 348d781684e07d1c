#include "apps/chaffd/usage.hpp"

#include "apps/options/definitions.hpp"

namespace chaff::chaffd {

using namespace options;

Usage get_usage() {
  return {"chaffd",
          "",
          "The chaff spam filter as a server",
          "It listens only on the given addresses, stays in the foreground, and logs one line per "
          "message to "
          "standard "
          "error. It detects changes to its store, and completes in-flight requests on SIGTERM.",
          {&kMilter,         &kSpamd,         &kHttp,
           &kUsers,          &kDefaultDomain, &kAliases,
           &kPrintStorePath, &kCluster,       &kPasswordFile,
           &kTrustedNetwork, &kAllowTell,     &kSpamCutoff,
           &kHamCutoff,      &kAllow,         &kBlock,
           &kAuthservId,     &kXSpam,         &kSpamFolder,
           &kHamFolder,      &kIgnoreFolder,  &kRejectCutoff,
           &kMaxMessages,    &kSocketMode,    &kMaxConnections,
           &kIdleTimeout,    &kJobs,          &kDb,
           &kConfig,         &kHelp,          &kVersion},
          "chaffd --db /var/lib/chaff/chaff.db --milter 127.0.0.1:11332"};
}

}  // namespace chaff::chaffd
