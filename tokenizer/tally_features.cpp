#include "tokenizer/tally_features.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "base/common/hash.hpp"
#include "mail/message/domain.hpp"
#include "tokenizer/text_hash.hpp"

namespace chaff::tokenizer {
namespace {

const FeatureKind kTallyKind(kTallyKindName);

// The values are part of the store's format.
enum class Fact : std::uint8_t {
  sender,
  sender_state,
  named_sender,
  variant,
  domain,
  reply_to,
  redirecting_sender,
  relay,
  receiver,
  any_report,
  message,
  report,
};

FeatureId compute_id(Fact fact, std::uint64_t key, std::uint64_t detail = 0) {
  return kTallyKind.compute_feature_id(combine_hashes(
      combine_hashes(kTallyKind.get_hash() + std::to_underlying(fact), key), detail));
}

}  // namespace

namespace tally {

FeatureId get_sender_id(mail::ContactKey address) { return compute_id(Fact::sender, address); }

FeatureId get_sender_state_id(mail::ContactKey address, mail::AuthenticationState reported_state) {
  return compute_id(Fact::sender_state, address, std::to_underlying(reported_state));
}

FeatureId get_named_sender_id(const mail::Identity& from) {
  return compute_id(Fact::named_sender, from.organizational_address,
                    from.name ^ from.displayed_address);
}

// The ids of one sender are adjacent, so that they are read from one row of the store.
FeatureId get_variant_id(mail::ContactKey address, std::size_t bucket) {
  return std::max(compute_id(Fact::variant, address) ^ static_cast<FeatureId>(bucket),
                  FeatureId{1});
}

FeatureId get_domain_id(std::string_view domain) {
  return compute_id(Fact::domain, mail::compute_domain_key(domain));
}

FeatureId get_reply_to_id(mail::ContactKey address) { return compute_id(Fact::reply_to, address); }

FeatureId get_redirecting_sender_id(mail::ContactKey address) {
  return compute_id(Fact::redirecting_sender, address);
}

FeatureId get_relay_id(mail::ContactKey relay) { return compute_id(Fact::relay, relay); }

FeatureId get_message_id(mail::ContactKey message_id) {
  return compute_id(Fact::message, message_id);
}

FeatureId get_receiver_id(mail::ContactKey receiver) {
  return compute_id(Fact::receiver, receiver);
}

FeatureId get_any_report_id(mail::ContactKey receiver) {
  return compute_id(Fact::any_report, receiver);
}

FeatureId get_report_id(const mail::SenderHeader& header, std::size_t index) {
  const std::string domain = mail::extract_domain(header.authentication.reports[index].authserv_id);
  return compute_id(Fact::report, header.receiver, mail::compute_domain_key(domain) + index);
}

std::size_t get_variant_bucket(const mail::SenderHeader& header) {
  return combine_hashes(header.from.name, header.foreign_reply_to) % kVariantBucketCount;
}

}  // namespace tally

void add_tally_features(const mail::SenderHeader& header, FeatureCollector& collector) {
  const auto add_tally = [&collector](FeatureId id) {
    collector.add(kTallyKind, id ^ kTallyKind.get_hash(), [] { return std::string_view(); });
  };
  const mail::Identity& from = header.from;
  if (from.address == 0) return;
  add_tally(tally::get_sender_id(from.address));
  add_tally(tally::get_sender_state_id(from.address, header.reported_state));
  add_tally(tally::get_named_sender_id(from));
  add_tally(tally::get_domain_id(from.domain));
  if (header.foreign_reply_to != 0) {
    add_tally(tally::get_reply_to_id(header.foreign_reply_to));
    add_tally(tally::get_redirecting_sender_id(from.address));
  }
  if (header.relay != 0) add_tally(tally::get_relay_id(header.relay));
  // A list sets its own Reply-To, and some put their own address in From.
  if (header.list == 0)
    add_tally(tally::get_variant_id(from.address, tally::get_variant_bucket(header)));
  if (header.message_id != 0) add_tally(tally::get_message_id(header.message_id));
  add_tally(tally::get_receiver_id(header.receiver));
  const std::size_t report_count = header.authentication.reports.size();
  if (report_count > 0) add_tally(tally::get_any_report_id(header.receiver));
  for (std::size_t index = 0; index < std::min(report_count, kMaxTalliedReports); ++index)
    add_tally(tally::get_report_id(header, index));
}

}  // namespace chaff::tokenizer
