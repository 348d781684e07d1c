#pragma once

// Converts parsed responses to the typed results of the commands that chaff sends. No I/O.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sync/imap/response.hpp"

namespace chaff::imap {

using Uid = std::uint32_t;

class UidSet {
 public:
  /// Parses a sequence set such as "1:5,9". Invalid ranges are ignored.
  explicit UidSet(std::string_view text);

  [[nodiscard]] bool contains(Uid uid) const;
  [[nodiscard]] std::uint64_t size() const;

 private:
  std::vector<std::pair<Uid, Uid>> ranges_;  // Ascending and disjoint.
};

/// Formats `uids`, which must be ascending, as a sequence set such as "1:5,9".
std::string format_uid_set(std::span<const Uid> uids);

struct ListedFolder {
  std::string name;  // In the server's encoding.
  char separator = 0;
  std::vector<std::string> attributes;  // In lower case.

  [[nodiscard]] bool has_attribute(std::string_view attribute) const {
    return std::ranges::contains(attributes, attribute);
  }
};

std::optional<ListedFolder> parse_list_response(const Response& response);

/// Returns the prefixes of the shared and other users' namespaces in a NAMESPACE response.
std::vector<std::string> parse_shared_namespace_prefixes(const Response& response);

/// A field is 0 if the server does not report it.
struct FolderStatus {
  std::uint32_t uid_validity = 0;
  Uid next_uid = 0;
  std::uint32_t message_count = 0;
  std::uint64_t modseq = 0;

  /// Updates the fields that are present in `response`, a response to STATUS, EXAMINE or SELECT.
  void apply_response(const Response& response);
  bool operator==(const FolderStatus&) const = default;
};

/// Views into a FETCH response.
struct FetchedMessage {
  Uid uid = 0;
  const Value* flags = nullptr;
  const Value* body = nullptr;
  /// INTERNALDATE as Unix time, or 0 if absent. Moving a message does not change it.
  std::int64_t arrival_time = 0;
};

/// Returns nullopt unless `response` is a FETCH response with a UID.
std::optional<FetchedMessage> parse_fetch_response(const Response& response);

}  // namespace chaff::imap
