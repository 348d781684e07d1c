#include "engine/inference/sender_lists.hpp"

#include <algorithm>

#include "base/common/ascii.hpp"
#include "mail/message/address.hpp"

namespace chaff::inference {
namespace {

// RFC 5321 section 4.5.3.1.2.
constexpr std::size_t kMaxDomainBytes = 255;

}  // namespace

bool SenderLists::add_entry(std::string_view entry, Rule rule) {
  std::string normalized_entry = ascii::to_lower(ascii::strip_prefix(entry, "<"));
  if (normalized_entry.ends_with('>')) normalized_entry.pop_back();
  if (normalized_entry.starts_with("*@")) normalized_entry.erase(0, 1);
  if (normalized_entry.starts_with("@."))
    normalized_entry.erase(1, 1);  // Postfix's syntax for including subdomains.
  if (std::ranges::count(normalized_entry, '@') != 1 || normalized_entry.ends_with('@') ||
      normalized_entry.find_first_of("*<>\"") != ascii::npos)
    return false;
  Rule& stored_rule = rules_.try_emplace(normalized_entry, rule).first->second;
  stored_rule = std::max(stored_rule, rule);
  return true;
}

std::optional<SenderLists::Match> SenderLists::find_match(std::string_view address) const {
  if (rules_.empty()) return std::nullopt;
  for (const std::string& candidate : {std::string(address), mail::normalize_address(address)}) {
    if (const auto found = rules_.find(candidate); found != rules_.end())
      return Match{found->second, false};
  }
  std::string_view domain = address.substr(address.find('@') + 1);
  domain.remove_prefix(domain.size() - std::min(domain.size(), kMaxDomainBytes));
  for (; !domain.empty(); ascii::consume_until(domain, '.')) {
    if (const auto found = rules_.find('@' + std::string(domain)); found != rules_.end())
      return Match{found->second, true};
  }
  return std::nullopt;
}

}  // namespace chaff::inference
