#pragma once

// Every option of chaff, chaffd and chaff-imap. They share one config file, so each program must
// recognize all options.

#include <array>

#include "apps/options/option.hpp"

namespace chaff::options {

// clang-format off
inline constexpr Option kHelp{"help", Arity::none, {}, "Show this help", 'h'};
inline constexpr Option kVersion{"version", Arity::none, {}, "Show the version"};
inline constexpr Option kDb{"db", Arity::single, kFileValue,
    "The store (default: $CHAFF_DB, or ~/.local/share/chaff/chaff.db)"};
inline constexpr Option kConfig{"config", Arity::single, kFileValue,
    "The config file (default: ~/.config/chaff/chaff.conf)"};
inline constexpr Option kJson{"json", Arity::none, {}, "Print one JSON object per line"};
inline constexpr Option kJobs{"jobs", Arity::single, {"N"}, "Use N cores (default: all)", 'j'};
inline constexpr Option kVerbose{"verbose", Arity::none, {},
    "List every file that is skipped or probably mislabeled", 'v'};

inline constexpr Option kSpamCutoff{"spam-cutoff", Arity::single, {"P"},
    "Classify as spam at this probability or above (default: 0.9933)"};
inline constexpr Option kHamCutoff{"ham-cutoff", Arity::single, {"P"},
    "Classify as ham below this probability (default: 0.1)"};
inline constexpr Option kAllow{"allow", Arity::repeatable, {"ADDRESS|@DOMAIN"},
    "Never classify mail from this sender as spam, unless its authentication failed", 0, Section::senders};
inline constexpr Option kBlock{"block", Arity::repeatable, {"ADDRESS|@DOMAIN"},
    "Classify all mail from this sender as spam", 0, Section::senders};
inline constexpr Option kAuthservId{"authserv-id", Arity::repeatable, {"NAME"},
    "Believe a pass only in this server's Authentication-Results (default: learned from your mail)", 0, Section::senders};
inline constexpr Option kExitCode{"exit-code", Arity::none, {},
    "Exit 0 for spam, 1 for ham and 2 for unsure"};
inline constexpr Option kUserDb{"user-db", Arity::single, kFileValue,
    "A user store to combine with the site store, as \"chaffd --store-of\" prints it"};
inline constexpr Option kUser{"user", Arity::single, {"NAME"},
    "One of a server's users, whose store is in --users"};
inline constexpr Option kXSpam{"x-spam", Arity::none, {},
    "Also write SpamAssassin's and rspamd's X-Spam fields, and remove older ones"};
inline constexpr Option kQuiet{"quiet", Arity::none, {},
    "Print only errors, as for cron", 'q'};
inline constexpr Option kMaildirs{"maildirs", Arity::single, {"PATTERN"},
    "The path of the users' Maildirs: %u is the login, and %n and %d are its parts before and after the @"};
inline constexpr Option kAll{"all", Arity::none, {}, "Show every feature"};

inline constexpr Option kSpam{"spam", Arity::multiple, kSourceValue, "Mail that is spam"};
inline constexpr Option kHam{"ham", Arity::multiple, kSourceValue, "Mail that is ham (not spam)"};
inline constexpr Option kSent{"sent", Arity::multiple, kSourceValue,
    "Mail that you wrote: it is ham, and mail from its recipients is let through"};
inline constexpr Option kAutoLabel{"auto-label", Arity::multiple, kSourceValue,
    "A Takeout, export, profile or Maildir, labeled by its own folders or Gmail labels"};
inline constexpr Option kCorrespondent{"correspondent", Arity::repeatable, {"ADDRESS"},
    "Stop protecting mail from this address, until you write to it again"};
inline constexpr Option kVerifiedLabels{"firm", Arity::none, {},
    "Treat every label as verified, never as a suspected mislabel (default: for up to 10 messages)"};
inline constexpr Option kAttached{"attached", Arity::none, {},
    "Use the messages attached to each one, as when users forward spam"};
inline constexpr Option kIndex{"index", Arity::repeatable, kFileValue,
    "A list of \"spam PATH\" and \"ham PATH\" lines"};
inline constexpr Option kTable{"table", Arity::repeatable, kFileValue,
    "A CSV or TSV file with one message per row", 0,
    Section::tables};
inline constexpr Option kLabelColumn{"label-column", Arity::single, {"COLUMN"},
    "The table's labels, by name or by number from 1", 0,
    Section::tables};
inline constexpr Option kTextColumn{"text-column", Arity::single, {"COLUMN"}, "The table's text", 0,
    Section::tables};
inline constexpr Option kCategoryColumn{"category-column", Arity::repeatable, {"COLUMN"},
    "A column whose whole value is one feature", 0,
    Section::tables};
inline constexpr Option kSpamLabel{"spam-label", Arity::single, {"VALUE"},
    "The positive class, if it is not spam or 1", 0,
    Section::tables};
inline constexpr Option kHeader{"header", Arity::single, {"yes|no"},
    "Whether the table has a header row (default: detected from its contents)", 0,
    Section::tables};
inline constexpr Option kCharset{"charset", Arity::single, {"NAME"},
    "The table's charset (default: UTF-8)", 0,
    Section::tables};

inline constexpr Option kModel{"model", Arity::single, {"standard|textbook"},
    "The model, which is fixed when a store is created (default: standard)"};
inline constexpr Option kSmoothing{"smoothing", Arity::single, {"M|laplace"},
    "The textbook model's m-estimate (default: laplace)"};
inline constexpr Option kMaxMessages{"max-messages", Arity::single, {"N"},
    "Forget the oldest messages beyond N (default: the store's limit, initially 200000)"};

inline constexpr Option kOlderThan{"older-than", Arity::single, {"DAYS"},
    "Forget what was learned more than DAYS ago"};
inline constexpr Option kMaxSize{"max-size", Arity::single, {"SIZE"},
    "Forget the oldest messages until the store is at most SIZE, such as 50M"};

inline constexpr Option kMoveSpam{"move-spam", Arity::single, kFolderValue, "Move spam to FOLDER"};
inline constexpr Option kMoveUnsure{"move-unsure", Arity::single, kFolderValue,
    "Move unsure mail to FOLDER"};
inline constexpr Option kDryRun{"dry-run", Arity::none, {},
    "Show what would be done, and change nothing", 'n'};
inline constexpr Option kReread{"reread", Arity::none, {},
    "Read every message again, and relearn those that were forgotten or pruned"};
inline constexpr Option kGraceDays{"grace-days", Arity::single, {"DAYS"},
    "The delay before learning mail that you have not acted on (default: 7)"};
inline constexpr Option kSpamFolder{"spam-folder", Arity::repeatable, {"NAME"},
    "A mail folder that contains spam, including its subfolders"};
inline constexpr Option kHamFolder{"ham-folder", Arity::repeatable, {"NAME"},
    "A mail folder that contains ham"};
inline constexpr Option kIgnoreFolder{"ignore-folder", Arity::repeatable, {"NAME"},
    "A mail folder to ignore"};

inline constexpr Option kOnline{"online", Arity::none, {},
    "Classify each message in order, and then learn it"};
inline constexpr Option kFolds{"folds", Arity::single, {"K"},
    "Use K-fold cross-validation (the default, with K = 5)"};
inline constexpr Option kTrainFirst{"train-first", Arity::single, {"N"},
    "Learn the first N messages and classify the rest"};
inline constexpr Option kScores{"scores", Arity::single, kFileValue,
    "Write a \"LABEL SCORE\" line for each classified message"};
inline constexpr Option kReport{"report", Arity::single, kFileValue,
    "Write a page of plots, in HTML"};

inline constexpr Option kMilter{"milter", Arity::single, {"ADDRESS"},
    "Serve the milter protocol at unix:PATH or HOST:PORT"};
inline constexpr Option kSpamd{"spamd", Arity::single, {"ADDRESS"},
    "Serve SpamAssassin's spamd protocol"};
inline constexpr Option kHttp{"http", Arity::single, {"ADDRESS"},
    "Serve rspamd's HTTP API, /ping, /health and /metrics"};
inline constexpr Option kUsers{"users", Arity::single, kDirectoryValue,
    "Keep a store for each user in this directory, in addition to the site store"};
inline constexpr Option kDefaultDomain{"default-domain", Arity::single, {"DOMAIN"},
    "Give a bare login the store of LOGIN@DOMAIN"};
inline constexpr Option kAliases{"aliases", Arity::single, kFileValue,
    "Give each alias in this Postfix virtual table the store of its owner"};
inline constexpr Option kPrintStorePath{"store-of", Arity::single, {"USER"},
    "Print the path of that user's store, and exit"};
inline constexpr Option kCluster{"cluster", Arity::single, {"URL"},
    "Replicate training between servers, through the PostgreSQL database at postgresql://..."};
inline constexpr Option kPasswordFile{"password-file", Arity::single, kFileValue,
    "Allow learning over HTTP to requests with the password in this file"};
inline constexpr Option kTrustedNetwork{"trusted-network", Arity::repeatable, {"CIDR"},
    "Believe callers in this network about users and senders, like local system accounts"};
inline constexpr Option kAllowTell{"allow-tell", Arity::none, {},
    "Allow learning over the spamd protocol, by trusted callers"};
inline constexpr Option kRejectCutoff{"reject-cutoff", Arity::single, {"P"},
    "Have the milter reject spam at this probability or above (default: never)"};
inline constexpr Option kSocketMode{"socket-mode", Arity::single, {"OCTAL"},
    "The permissions of Unix sockets (default: 660)"};
inline constexpr Option kMaxConnections{"max-connections", Arity::single, {"N"},
    "Reject connections beyond N (default: 1000)"};
inline constexpr Option kIdleTimeout{"idle-timeout", Arity::single, {"SECONDS"},
    "Close a spamd or HTTP connection that is idle for SECONDS (default: 60)"};

inline constexpr Option kPasswordCommand{"password-command", Arity::single, {"COMMAND"},
    "A shell command whose first line of output is the password"};
inline constexpr Option kOauth{"oauth", Arity::none, {},
    "The command prints an OAuth token, and not a password"};
inline constexpr Option kCaFile{"ca-file", Arity::single, kFileValue,
    "Trust the certificate authority in this file, and not the system's"};
inline constexpr Option kOnce{"once", Arity::none, {}, "Run one pass and exit, as for cron"};
inline constexpr Option kRestoreHam{"rescue", Arity::none, {},
    "Also move new mail out of Junk if it is from a correspondent or clearly ham"};
inline constexpr Option kUrl{"url", Arity::single, {"URL"}, "The account, for a config file"};
inline constexpr Option kInterval{"interval", Arity::single, {"SECONDS"},
    "The polling interval for mail folders other than the inbox (default: 60)"};
inline constexpr Option kTimeout{"timeout", Arity::single, {"SECONDS"},
    "Reconnect if the server does not respond within SECONDS (default: 60)"};
// clang-format on

/// The options that a config file may set.
inline constexpr auto kConfigurableOptions = std::to_array<const Option*>({&kDb,
                                                                           &kJson,
                                                                           &kJobs,
                                                                           &kVerbose,
                                                                           &kSpamCutoff,
                                                                           &kHamCutoff,
                                                                           &kExitCode,
                                                                           &kAll,
                                                                           &kSpam,
                                                                           &kHam,
                                                                           &kIndex,
                                                                           &kTable,
                                                                           &kLabelColumn,
                                                                           &kTextColumn,
                                                                           &kCategoryColumn,
                                                                           &kSpamLabel,
                                                                           &kHeader,
                                                                           &kCharset,
                                                                           &kModel,
                                                                           &kSmoothing,
                                                                           &kMaxMessages,
                                                                           &kOnline,
                                                                           &kFolds,
                                                                           &kTrainFirst,
                                                                           &kScores,
                                                                           &kReport,
                                                                           &kOlderThan,
                                                                           &kMaxSize,
                                                                           &kMoveSpam,
                                                                           &kMoveUnsure,
                                                                           &kDryRun,
                                                                           &kGraceDays,
                                                                           &kSpamFolder,
                                                                           &kHamFolder,
                                                                           &kIgnoreFolder,
                                                                           &kMilter,
                                                                           &kSpamd,
                                                                           &kHttp,
                                                                           &kUsers,
                                                                           &kDefaultDomain,
                                                                           &kAliases,
                                                                           &kCluster,
                                                                           &kPasswordFile,
                                                                           &kTrustedNetwork,
                                                                           &kAllowTell,
                                                                           &kRejectCutoff,
                                                                           &kSocketMode,
                                                                           &kMaxConnections,
                                                                           &kIdleTimeout,
                                                                           &kPrintStorePath,
                                                                           &kReread,
                                                                           &kUserDb,
                                                                           &kVerifiedLabels,
                                                                           &kAttached,
                                                                           &kSent,
                                                                           &kAutoLabel,
                                                                           &kAllow,
                                                                           &kBlock,
                                                                           &kAuthservId,
                                                                           &kCorrespondent,
                                                                           &kPasswordCommand,
                                                                           &kOauth,
                                                                           &kCaFile,
                                                                           &kOnce,
                                                                           &kRestoreHam,
                                                                           &kUrl,
                                                                           &kInterval,
                                                                           &kTimeout,
                                                                           &kUser,
                                                                           &kXSpam,
                                                                           &kQuiet,
                                                                           &kMaildirs});

}  // namespace chaff::options
