#pragma once

// The markers that the filter adds to a message that it has classified or moved.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "classify/verdict.hpp"

namespace chaff::feedback {

/// Returns the nonzero hash of the canonical `path`, which identifies a folder in the store.
std::uint32_t compute_folder_id(const std::string& path);

/// Marks a file as moved by "chaff scan", in an extended attribute if the file system supports
/// them. The store also records the move; the attribute is for a sync that uses a different store.
void mark_as_moved(const std::string& path, classify::Verdict verdict);
std::optional<std::int64_t> read_move_time(const std::string& path);

/// The verdict recorded in a message's header.
struct RecordedVerdict {
  std::optional<classify::Verdict> verdict;
  /// Whether the field is at a position that only the receiving system can write.
  bool is_trusted = false;
  /// Whether a sender rule or a verified record decided the verdict, rather than the score.
  bool has_non_score_source = false;
};

RecordedVerdict parse_recorded_verdict(std::string_view message);

}  // namespace chaff::feedback
