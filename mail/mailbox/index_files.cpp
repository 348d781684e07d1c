#include "mail/mailbox/index_files.hpp"

#include <algorithm>
#include <array>

#include "base/common/ascii.hpp"

namespace chaff::mailbox {
namespace {

constexpr auto kIndexFileNames = std::to_array<std::string_view>(
    {"maildirfolder", "maildirsize", "subscriptions", "table_of_contents", "thumbs.db",
     "desktop.ini", "filterlog.html", "junklog.html", "foldertree.json", "folders.db", "cmds"});

constexpr auto kIndexFilePrefixes = std::to_array<std::string_view>(
    {"dovecot.", "dovecot-", "courierimap", "courierpop3", "cyrus.", "envelope index"});

constexpr auto kIndexFileSuffixes = std::to_array<std::string_view>(
    {".msf", ".dat", ".plist", ".emlxpart", ".cmeta", ".ev-summary", ".ibex.index",
     ".ibex.index.data", ".sieve", ".svbin", ".sqlite", ".lock", ".wdseml"});

constexpr auto kIndexDirectoryNames = std::to_array<std::string_view>(
    {".notmuch", ".git", ".imap", ".mu", ".nnmaildir", "__MACOSX", "MailData", "fts-flatcurve",
     "xapian-indexes", "lucene-indexes", "courierimapkeywords", "courierimaphieracl"});

}  // namespace

bool is_index_file(std::string_view name) {
  // Dot files contain the state of MH, mbsync and other programs. MH prefixes deleted mail with a
  // comma.
  if (name.starts_with('.') || name.starts_with(',')) return true;
  const std::string lowercase_name = ascii::to_lower(name);
  if (lowercase_name.ends_with(".eml") || lowercase_name.ends_with(".mbox")) return false;
  return std::ranges::contains(kIndexFileNames, lowercase_name) ||
         std::ranges::any_of(kIndexFilePrefixes,
                             [&](auto prefix) { return lowercase_name.starts_with(prefix); }) ||
         std::ranges::any_of(kIndexFileSuffixes,
                             [&](auto suffix) { return lowercase_name.ends_with(suffix); });
}

bool is_index_directory(std::string_view name) {
  return std::ranges::contains(kIndexDirectoryNames, name) || name.ends_with(".mozmsgs");
}

}  // namespace chaff::mailbox
