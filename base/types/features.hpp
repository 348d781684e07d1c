#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace chaff {

/// A hash of a feature's kind and text, never 0. With 32 bits, a new feature has a 1 in 1,000
/// chance of a collision in a store of four million features, and the training set is half the size
/// that it would be with 64.
using FeatureId = std::uint32_t;

/// Features that are scored together. The values are part of the store's format; any other value is
/// the hash of the name of a table's category column.
enum class Group : std::uint32_t {  // NOLINT(performance-enum-size): it also holds hashes.
  body = 0,
  metadata = 1,
  hidden = 2,
  markup = 3,
  /// Words beyond the body's word limit, and words of alternative parts that are not displayed.
  /// They are scored with the body's counts and never learned. If present, this group is last.
  overflow = 4,
  /// Facts about the sender that are never scored. Each message adds 1 to their counts, whatever
  /// its weights, so a count is a number of messages.
  tally = 5,
};

/// Returns the group whose totals include the features of `group`. Markup is a part of the body
/// that is scored with a reduced weight.
constexpr Group get_distribution_group(Group group) {
  return group == Group::markup || group == Group::overflow ? Group::body : group;
}

/// The features of one message. No other message content is stored.
struct Features {
  struct GroupRun {
    Group group;
    std::uint32_t size;
    bool operator==(const GroupRun&) const = default;
  };

  std::vector<FeatureId> ids;  // Ordered by group, as described by `runs`.
  std::vector<GroupRun> runs;
  /// Whether a limit prevented some text from being tokenized. Like `Group::overflow`, it is not
  /// stored.
  bool has_unread_text = false;

  bool operator==(const Features&) const = default;
};

/// Returns the ids of `group`.
inline std::span<const FeatureId> get_group_ids(const Features& features, Group group) {
  std::size_t offset = 0;
  for (const Features::GroupRun& run : features.runs) {
    if (run.group == group) return std::span(features.ids).subspan(offset, run.size);
    offset += run.size;
  }
  return {};
}

inline void remove_group(Features& features, Group group) {
  auto id = features.ids.begin();
  for (const Features::GroupRun& run : features.runs)
    id = run.group == group ? features.ids.erase(id, id + run.size) : id + run.size;
  std::erase_if(features.runs,
                [group](const Features::GroupRun& run) { return run.group == group; });
}

/// A table cell whose whole value is one feature.
struct Category {
  std::string column;
  std::string value;
};

/// How a store extracts and scores features. The values are part of the store's format.
enum class ModelKind : std::uint8_t { standard = 0, textbook = 1 };

}  // namespace chaff
