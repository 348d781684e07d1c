#include "apps/chaff_imap/usage.hpp"

#include "apps/options/definitions.hpp"

namespace chaff::chaff_imap {

using namespace options;

Usage get_usage() {
  return {"chaff-imap",
          "[URL]",
          "Filter spam in an IMAP account",
          "URL is imaps://USER@HOST[:PORT], or imap://... for STARTTLS. The first run learns from "
          "the account's folders and moves nothing. After that, new spam goes from the inbox to "
          "Junk, and mail that you move in or out of Junk is a correction.",
          {&kPasswordCommand, &kOauth,      &kCaFile,    &kOnce,         &kDryRun,
           &kRestoreHam,      &kSpamFolder, &kHamFolder, &kIgnoreFolder, &kGraceDays,
           &kSpamCutoff,      &kHamCutoff,  &kAllow,     &kBlock,        &kAuthservId,
           &kMaxMessages,     &kInterval,   &kTimeout,   &kUrl,          &kJobs,
           &kVerbose,         &kJson,       &kDb,        &kConfig,       &kHelp,
           &kVersion},
          "chaff-imap imaps://me@example.org@imap.example.org --password-command 'pass mail'"};
}

}  // namespace chaff::chaff_imap
