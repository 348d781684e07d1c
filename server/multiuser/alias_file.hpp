#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace chaff::multiuser {

inline constexpr std::size_t kMaxAliasFileBytes = std::size_t{16} << 20;

/// One entry of a virtual(5) table, in lower case.
struct AliasEntry {
  std::string pattern;  // "user@domain", "user" or "@domain".
  std::vector<std::string> targets;
  std::size_t line_number = 0;
};

/// Reads a table in Postfix's virtual(5) format. Throws a config error that names any invalid line.
std::vector<AliasEntry> read_alias_file(const std::string& path);

}  // namespace chaff::multiuser
