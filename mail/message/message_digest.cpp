#include "mail/message/message_digest.hpp"

#include <algorithm>
#include <string>

#include "base/common/ascii.hpp"
#include "base/common/hash.hpp"
#include "mail/message/field_origin.hpp"
#include "mail/message/header.hpp"

namespace chaff::mail {
namespace {

// Returns `subject` without a leading tag such as "[SPAM]". Digests are stored, so this must not
// change with the tags that the tokenizer removes.
std::string_view strip_spam_tag(std::string_view subject) {
  const std::size_t start = subject.find_first_not_of("[{(*");
  if (start == 0 || start == ascii::npos || !ascii::istarts_with(subject.substr(start), "spam"))
    return subject;
  const std::size_t end = std::min(subject.find_first_not_of("]})*?", start + 4), subject.size());
  return end > start + 4 ? ascii::trim(subject.substr(end)) : subject;
}

// Far enough below `kMaxMessageBytes` that a longer message is truncated at the same position with
// either line ending.
constexpr std::size_t kMaxHashedBodyBytes = kMaxMessageBytes / 8;

// Sums the field hashes and ignores white space, because servers may reorder and refold fields.
std::uint64_t hash_fields(const Entity& message, FieldOrigin origin) {
  std::uint64_t sum = 0;
  for (const Field& field : message.fields) {
    if (origin == FieldOrigin::author && !is_author_field(field.name)) continue;
    const std::string name = ascii::to_lower(field.name);
    if (get_field_origin(name) != origin) continue;
    std::string value(name == "subject" ? strip_spam_tag(field.value) : field.value);
    std::erase_if(value, ascii::is_space);
    sum += compute_stable_hash(value, compute_stable_hash(name));
  }
  return sum;
}

// Converts line endings to LF, and removes the quoting of "From " lines, which differs between mbox
// dialects.
std::string canonicalize_body(std::string_view body) {
  std::string result;
  result.reserve(std::min(body.size(), kMaxHashedBodyBytes) + 1);
  while (!body.empty() && result.size() < kMaxHashedBodyBytes) {
    std::string_view line = ascii::trim_end(ascii::consume_until(body, '\n'));
    // In headerless text that starts with an indented line, the verdict field is inserted in the
    // body.
    if (line.starts_with("X-") && is_verdict_field(parse_field_name(line))) continue;
    const std::string_view unquoted =
        line.substr(ascii::skip_while(line, 0, [](char c) { return c == '>'; }));
    if (unquoted.starts_with("From")) line = unquoted;
    result += line.substr(0, kMaxHashedBodyBytes - result.size());
    result += '\n';
  }
  return result;
}

}  // namespace

std::uint64_t compute_message_digest(std::string_view message) {
  ExceededLimits limits;
  const Entity entity = split_message(message, limits);
  std::uint64_t fields_hash = hash_fields(entity, FieldOrigin::author);
  // Headerless text such as "Follow-up: call back" parses as a field, and is then the only content
  // to hash.
  if (fields_hash == 0) fields_hash = hash_fields(entity, FieldOrigin::unknown);
  return compute_stable_hash(ascii::trim(canonicalize_body(entity.body)), fields_hash);
}

}  // namespace chaff::mail
