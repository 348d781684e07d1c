#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace chaff::inference {

/// The addresses and domains given with --allow and --block.
class SenderLists {
 public:
  enum class Rule : std::uint8_t { block, allow };

  struct Match {
    Rule rule;
    bool is_domain_match;
  };

  /// Returns false unless `entry` is "NAME@DOMAIN" or "@DOMAIN". If an entry is both allowed and
  /// blocked, `Rule::allow` takes precedence.
  bool add_entry(std::string_view entry, Rule rule);

  /// Returns the most specific match: the address, then its domain, then the parent domains.
  [[nodiscard]] std::optional<Match> find_match(std::string_view address) const;
  [[nodiscard]] bool empty() const { return rules_.empty(); }

 private:
  std::unordered_map<std::string, Rule> rules_;
};

}  // namespace chaff::inference
