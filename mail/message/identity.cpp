#include "mail/message/identity.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/common/ascii.hpp"
#include "base/common/hash.hpp"
#include "base/common/join.hpp"
#include "base/common/skeleton.hpp"
#include "base/common/utf8.hpp"
#include "mail/message/bidi_override.hpp"
#include "mail/message/domain.hpp"
#include "mail/message/encoded_words.hpp"

namespace chaff::mail {
namespace {

constexpr std::size_t kMaxEncodedNameBytes = 2048;
constexpr std::size_t kMinLabelBytesForEdits = 5;
// A longer domain would need too many keys.
constexpr std::size_t kMaxDomainBytesForEdits = 64;
// Two Chinese, Japanese or Korean characters.
constexpr std::size_t kMinUnspacedNameBytes = 6;

enum class KeyKind : std::uint8_t { address = 1, message_id, name, domain, similar_domain };

ContactKey compute_key(KeyKind kind, std::string_view text) {
  const std::uint64_t hash = compute_stable_hash(text, std::to_underlying(kind));
  return static_cast<std::uint32_t>(hash) == 0 ? hash + 1 : hash;
}

std::string_view get_first_label(std::string_view domain) {
  return domain.substr(0, domain.find('.'));
}

bool is_continuation_byte(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

std::vector<std::string_view> split_words(std::string_view text) {
  const auto is_word_byte = [](char c) { return ascii::is_alnum(c) || !ascii::is_ascii(c); };
  std::vector<std::string_view> words;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = ascii::skip_while(text, start, is_word_byte);
    if (end > start) words.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

// Removes the first address from `name`, and returns it.
std::string take_address(std::string& name) {
  constexpr std::string_view kDelimiters = " \"'\\<>()[],;:";
  const std::size_t at_sign_offset = name.find('@');
  if (at_sign_offset == ascii::npos) return {};
  const std::size_t start = name.find_last_of(kDelimiters, at_sign_offset) + 1;
  const std::size_t size = name.find_first_of(kDelimiters, at_sign_offset) - start;
  std::string address = name.substr(start, size);
  name.erase(start, size);
  return address;
}

bool is_initial_or_title(std::string_view word) {
  static const std::string titles = compute_loose_skeleton(" m dr mr mrs ms prof jr sr ");
  return word.size() == 1 || (word.size() <= 4 && titles.contains(' ' + std::string(word) + ' '));
}

// The first byte of every character from U+3000 to U+DFFF.
bool is_east_asian(std::string_view word) {
  const auto first_byte = static_cast<unsigned char>(word.front());
  return first_byte >= 0xE3 && first_byte <= 0xED;
}

ContactKey compute_name_key(std::vector<std::string_view> words) {
  if (!is_east_asian(words.front())) std::ranges::sort(words);
  return compute_key(KeyKind::name, join_strings(words, ""));
}

// "via" is translated in some services' comments, as in "Ann Lee (par Example)".
bool names_relay(std::span<const std::string_view> words,
                 std::span<const std::string_view> comment_words, std::string_view domain_label) {
  const auto via = std::ranges::find(words, compute_loose_skeleton("via"));
  return words.end() - via > 1 ||
         (comment_words.size() > 1 && std::ranges::contains(comment_words, domain_label));
}

void parse_name(std::string_view skeleton, Identity& identity) {
  const std::string label = compute_loose_skeleton(get_first_label(identity.domain));
  // A comment, a department or a service follows the name, or is bracketed in front of it.
  const std::size_t name_start = skeleton.find_first_not_of(" \",");
  if (name_start != ascii::npos && (skeleton[name_start] == '[' || skeleton[name_start] == '('))
    skeleton.remove_prefix(skeleton.find_first_of("])") + 1);
  const std::size_t name_end =
      std::min({skeleton.find_first_of("([|"), skeleton.find(" - "), skeleton.size()});
  identity.is_name_relayed =
      names_relay(split_words(skeleton), split_words(skeleton.substr(name_end)), label);

  std::vector<std::string_view> words = split_words(skeleton.substr(0, name_end));
  std::erase_if(words, is_initial_or_title);
  if (words.empty()) return;
  identity.is_name_of_domain = std::ranges::contains(words, label) ||
                               join_strings(words, "") == join_strings(split_words(label), "");
  identity.is_name_distinctive =
      words.size() > 1 || identity.is_name_of_domain ||
      (is_east_asian(words.front()) && words.front().size() >= kMinUnspacedNameBytes);
  identity.name = compute_name_key(words);
  if (words.size() > 2) words.resize(2);
  identity.short_name = compute_name_key(std::move(words));
}

}  // namespace

ContactKey compute_address_key(std::string_view address) {
  return compute_key(KeyKind::address, normalize_address(address));
}

ContactKey compute_message_id_key(std::string_view message_id) {
  return compute_key(KeyKind::message_id, message_id);
}

ContactKey compute_domain_key(std::string_view domain) {
  return compute_key(KeyKind::domain, domain);
}

// Strings within one edit of each other are equal after at most one deletion from each.
std::vector<ContactKey> compute_similar_domain_keys(std::string_view domain) {
  std::vector<ContactKey> keys{compute_key(KeyKind::similar_domain, compute_loose_skeleton(domain)),
                               compute_key(KeyKind::similar_domain, domain)};
  if (get_first_label(domain).size() < kMinLabelBytesForEdits ||
      domain.size() > kMaxDomainBytesForEdits)
    return keys;
  for (std::size_t start = 0; start < domain.size();) {
    const std::size_t end = ascii::skip_while(domain, start + 1, is_continuation_byte);
    keys.push_back(
        compute_key(KeyKind::similar_domain, std::string(domain).erase(start, end - start)));
    start = end;
  }
  return keys;
}

Identity parse_identity(const AddressEntry& entry, std::string_view charset) {
  Identity identity{.address = compute_address_key(entry.address),
                    .domain = extract_domain(entry.address)};
  identity.organizational_address =
      compute_address_key(entry.address.substr(0, entry.address.rfind('@') + 1) + identity.domain);
  if (ascii::trim(entry.display_name).empty()) return identity;
  WorkBudget budget;
  std::string name =
      decode_field(entry.display_name.substr(0, kMaxEncodedNameBytes), budget, charset);
  apply_bidi_overrides(name);
  if (const std::string address = take_address(name);
      !address.empty() && compute_address_key(address) != identity.address)
    identity.displayed_address = compute_address_key(address);
  parse_name(compute_loose_skeleton(name), identity);
  return identity;
}

}  // namespace chaff::mail
