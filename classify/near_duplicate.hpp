#pragma once

// Counts alone cannot guarantee that training changes a message's verdict: a weight large enough to
// override a large store would also change the verdicts of unrelated mail. A verified record's
// sketch is therefore stored too, and its label applies to near-duplicates.
//
// Records are found by locality-sensitive hashing (LSH), so the lookup cost does not grow with
// their number. An identical message is always found; a near-duplicate is found with high
// probability.

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <span>
#include <vector>

#include "base/types/sketch.hpp"
#include "classify/count_table.hpp"

namespace chaff::classify {

Sketch compute_sketch(const Features& features);

/// Returns the LSH keys of `sketch`. Near-duplicates have a high probability of sharing at least
/// one.
std::vector<FeatureId> compute_lsh_keys(const Sketch& sketch);

/// Returns the estimated Jaccard index of two messages' features, averaged over body and metadata.
double compute_similarity(const Sketch& first, const Sketch& second);

/// Returns whether `message_sketch` meets the similarity thresholds of a record that was verified
/// as `label`.
bool is_near_duplicate(const Sketch& message_sketch, const Sketch& verified_sketch, Label label);

/// Returns whether the From addresses are equal, or the metadata is as similar as is typical for
/// one sender.
bool has_same_sender(const Sketch& first, const Sketch& second);

/// An in-memory LSH index of verified records.
class NearDuplicateIndex {
 public:
  void add(const VerifiedRecord& record);

  /// Returns the label of the record for this exact message or, failing that, of the newest
  /// near-duplicate.
  [[nodiscard]] std::optional<Label> find_verified_label(const Sketch& message_sketch) const;

  /// Returns the entries sorted by key. Instead of counts, each holds the row id of the newest
  /// record of each class.
  [[nodiscard]] CountTable::Entries get_sorted_keys() const {
    return CountTable(keys_).to_sorted_entries();
  }

 private:
  CountTable keys_;
  boost::unordered_flat_map<std::uint32_t, VerifiedRecord> records_;  // By row id.
};

/// Like `NearDuplicateIndex::find_verified_label`, for `candidates`: the records that share a key
/// with `message_sketch`.
std::optional<Label> find_verified_label(const Sketch& message_sketch,
                                         std::span<const VerifiedRecord> candidates);

}  // namespace chaff::classify
