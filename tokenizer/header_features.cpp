#include "tokenizer/header_features.hpp"

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/common/ascii.hpp"
#include "mail/message/address.hpp"
#include "mail/message/bidi_override.hpp"
#include "mail/message/delivery.hpp"
#include "mail/message/encoded_words.hpp"
#include "mail/message/field_origin.hpp"
#include "mail/message/gateway_text.hpp"
#include "tokenizer/punctuation.hpp"
#include "tokenizer/route_features.hpp"
#include "tokenizer/shapes.hpp"
#include "tokenizer/word_reader.hpp"

namespace chaff::tokenizer {
namespace {

using mail::FieldOrigin;

constexpr std::size_t kMaxFieldWords = 40;
// After their first words, non-author fields consist mostly of signatures and identifiers.
constexpr std::size_t kMaxOtherFieldWords = 12;

const FeatureKind kSenderKind("sender");
const FeatureKind kAuthenticationFailureKind("authentication-failure");
const FeatureKind kFieldNameKind("field-name");
const FeatureKind kFieldOrderKind("field-order");
const FeatureKind kFieldShapeKind("field-shape");
const FeatureKind kMessageIdPatternKind("message-id-pattern");
const FeatureKind kSubjectKind("header:subject");
const FeatureKind kSubjectPunctuationKind("subject-punctuation");

void add_words(const FeatureKind& kind, std::string_view value, std::size_t max_words,
               FeatureCollector& collector) {
  WordReader reader(value, collector.get_budget());
  for (Word word; max_words > 0 && reader.read_word(word); --max_words) collector.add(kind, word);
}

// How fields with a given name are tokenized.
struct FieldPolicy {
  explicit FieldPolicy(std::string_view raw_name)
      : raw_name_hash(hash_text(raw_name)),
        kind_name("header:" + ascii::to_lower(raw_name)),
        kind(kind_name) {
    const std::string name = ascii::to_lower(raw_name);
    origin = mail::get_field_origin(name);
    is_received = name == "received";
    is_subject = name == "subject";
    is_message_id = name == "message-id";
    has_date = name.contains("date") || name.contains("time") || name == "expires";
    // The many List-* fields are redundant, and would dominate the other features. The subject and
    // the Content-* fields have their own features.
    if (!name.starts_with("list-") && !name.starts_with("content-") && !is_subject) {
      max_words = origin == FieldOrigin::author ? kMaxFieldWords : kMaxOtherFieldWords;
    }
  }

  std::uint64_t raw_name_hash;
  std::string kind_name;
  FeatureKind kind;
  FieldOrigin origin;
  bool is_received;
  bool is_subject;
  bool is_message_id;
  bool has_date;
  std::size_t max_words = 0;
};

// The result is valid until this thread's next call. It is cached, since nearly all mail uses the
// same few hundred field names.
const FieldPolicy& get_field_policy(std::string_view name) {
  thread_local std::array<std::unique_ptr<FieldPolicy>, 1024> policy_cache;
  const std::uint64_t hash = hash_text(name);
  std::unique_ptr<FieldPolicy>& policy = policy_cache[hash % policy_cache.size()];
  if (!policy || policy->raw_name_hash != hash) policy = std::make_unique<FieldPolicy>(name);
  return *policy;
}

}  // namespace

std::string extract_subject(mail::Message& message) {
  std::string subject = mail::decode_field(mail::find_field(message.fields, "subject"),
                                           message.budget, message.get_charset());
  mail::apply_bidi_overrides(subject);
  return mail::remove_gateway_tags(subject);
}

void add_header_features(std::span<const mail::Field> fields,
                         const mail::SenderHeader& sender_header, std::string_view subject,
                         FeatureCollector& collector) {
  // The sender must be the first feature, where `compute_sketch` expects it.
  const std::vector<std::string> senders = mail::parse_addresses(mail::find_field(fields, "from"));
  if (!senders.empty()) collector.add(kSenderKind, senders.back());
  for (const std::string_view method : sender_header.authentication.failed_methods)
    collector.add(kAuthenticationFailureKind, method);
  add_words(kSubjectKind, subject, kMaxFieldWords, collector);
  add_punctuation_features(kSubjectPunctuationKind, subject, collector);
  std::string_view previous_name = "^";
  std::uint64_t previous_hash = 0;
  for (const mail::Field& field : fields) {
    const FieldPolicy& policy = get_field_policy(field.name);
    if (policy.is_received && !mail::is_final_delivery(field.value))
      add_route_features(field.value, collector);
    // A milter receives fewer relay fields than a mailbox stores, so their order is not used.
    if (policy.origin == FieldOrigin::relay || policy.origin == FieldOrigin::delivery) continue;

    collector.add(kFieldNameKind, policy.raw_name_hash, [&] { return field.name; });
    collector.add(kFieldOrderKind, combine_hashes(previous_hash, policy.kind.get_hash()), [&] {
      return ascii::to_lower(previous_name) + " > " + ascii::to_lower(field.name);
    });
    previous_name = field.name;
    previous_hash = policy.kind.get_hash();
    if (policy.has_date) continue;
    add_value_shape(kFieldShapeKind, policy.kind, policy.is_subject ? subject : field.value,
                    collector);
    if (policy.is_message_id)
      collector.add(kMessageIdPatternKind,
                    to_identifier_pattern(field.value.substr(0, field.value.find('@'))));
    if (policy.max_words == 0) continue;
    const bool is_encoded = field.value.contains("=?");
    add_words(policy.kind,
              is_encoded ? mail::decode_field(field.value, collector.get_budget()) : field.value,
              policy.max_words, collector);
  }
}

}  // namespace chaff::tokenizer
