#include "mail/message/field_origin.hpp"

#include <algorithm>
#include <array>

#include "base/common/ascii.hpp"

namespace chaff::mail {
namespace {

constexpr auto kAuthorFieldNames = std::to_array<std::string_view>(
    {"from", "to", "cc", "subject", "date", "message-id", "reply-to", "sender", "in-reply-to",
     "list-id", "content-type", "content-transfer-encoding"});

constexpr auto kRelayFieldNames = std::to_array<std::string_view>(
    {"received", "x-received", "received-spf", "authentication-results"});

// Each name is delimited by spaces.
constexpr std::string_view kDeliveryFieldNames =
    " return-path delivered-to x-original-to envelope-to x-envelope-to x-envelope-from "
    "delivery-date"
    " status x-status x-keywords x-label x-tuid content-length lines x-lines x-account-key "
    "x-gm-thrid"
    " x-gm-msgid x-gm-labels x-folder x-sieve x-from-line x-scanned-by x-recommended-action"
    " x-message-delivery x-message-info x-sid-result x-apple-action x-apple-movetofolder"
    " x-yahoofilteredbulk x-text-classification x-ui-filterresults ui-inboundreport x-greylist ";

// Each prefix is followed by a space.
constexpr std::string_view kDeliveryFieldPrefixes =
    "x-chaff x-crm114 x-mozilla- x-evolution x-kmail x-gmail- x-imap x-uid x-apple-mail x-getmail "
    "x-offlineimap x-fetchmail x-gnus x-amavis x-barracuda x-brightmail x-ironport x-proofpoint "
    "x-forefront x-ms-exchange-organization- x-pmx x-pyzor x-razor x-dcc x-hammie x-mox- x-maddy- "
    "x-stalwart- x-haraka- x-assp- x-canit x-cmae- x-icl- x-icloud- x-klms- x-kse- x-mimecast- "
    "x-policyd- x-purgate x-sa-exim- x-sbclass x-sophos- x-tm-as- x-vade x-vr- ";

// Filters often introduce new field names, but nearly all contain one of these keywords.
constexpr auto kFilterKeywords =
    std::to_array<std::string_view>({"spam", "virus", "scanner", "junk", "phish", "bogos", "bayes",
                                     "reputation", "verdict", "-score"});

bool has_delivery_prefix(std::string_view name) {
  for (std::string_view prefixes = kDeliveryFieldPrefixes;
       name.starts_with("x-") && !prefixes.empty();) {
    if (name.starts_with(ascii::consume_until(prefixes, ' '))) return true;
  }
  return false;
}

}  // namespace

bool is_author_field(std::string_view name) {
  return std::ranges::any_of(kAuthorFieldNames, [name](std::string_view author_field) {
    return ascii::iequals(author_field, name);
  });
}

FieldOrigin get_field_origin(std::string_view name) {
  if (std::ranges::contains(kRelayFieldNames, name)) return FieldOrigin::relay;
  if (is_author_field(name)) return FieldOrigin::author;
  const auto contains_keyword = [name](std::string_view keyword) { return name.contains(keyword); };
  const bool is_delivery_field = kDeliveryFieldNames.contains(' ' + std::string(name) + ' ') ||
                                 has_delivery_prefix(name) ||
                                 std::ranges::any_of(kFilterKeywords, contains_keyword);
  return is_delivery_field ? FieldOrigin::delivery : FieldOrigin::unknown;
}

}  // namespace chaff::mail
