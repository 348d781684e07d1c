#pragma once

// The features of `Group::tally`. Their counts say how many learned messages share a fact.

#include <string_view>

#include "mail/message/sender_header.hpp"
#include "tokenizer/feature_collector.hpp"

namespace chaff::tokenizer {

/// Each sender's combinations of display name and Reply-To are hashed into this many tallies, so
/// that they can be counted without being listed.
inline constexpr std::size_t kVariantBucketCount = 64;
/// The number of Authentication-Results fields, from the top, whose id is tallied.
inline constexpr std::size_t kMaxTalliedReports = 6;

/// The facts. Each function returns the feature of all messages that have that fact.
namespace tally {

FeatureId get_sender_id(mail::ContactKey address);
FeatureId get_sender_state_id(mail::ContactKey address, mail::AuthenticationState reported_state);
/// The organizational address of `from`, with its display name.
FeatureId get_named_sender_id(const mail::Identity& from);
FeatureId get_variant_id(mail::ContactKey address, std::size_t bucket);
FeatureId get_domain_id(std::string_view domain);
FeatureId get_reply_to_id(mail::ContactKey address);
/// The From `address`, and any Reply-To in another domain.
FeatureId get_redirecting_sender_id(mail::ContactKey address);
FeatureId get_relay_id(mail::ContactKey relay);
FeatureId get_message_id(mail::ContactKey message_id);
FeatureId get_receiver_id(mail::ContactKey receiver);
/// The receiver, and at least one Authentication-Results field.
FeatureId get_any_report_id(mail::ContactKey receiver);
/// The receiver of `header`, and the domain of the id of its Authentication-Results at `index`.
FeatureId get_report_id(const mail::SenderHeader& header, std::size_t index);

std::size_t get_variant_bucket(const mail::SenderHeader& header);

}  // namespace tally

/// The `FeatureName::kind` of every tally.
inline constexpr std::string_view kTallyKindName = "tally";

void add_tally_features(const mail::SenderHeader& header, FeatureCollector& collector);

}  // namespace chaff::tokenizer
