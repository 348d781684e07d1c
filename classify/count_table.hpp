#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "base/types/counts.hpp"
#include "classify/huge_page_allocator.hpp"

namespace chaff::classify {

/// An in-memory, open-addressing hash table of feature counts. Ids are already hashes, so the slot
/// is derived from an id's high bits: inserting in id order writes memory sequentially, and all the
/// slots of a message can be prefetched.
class CountTable {
 public:
  using Entries = std::vector<FeatureCounts, HugePageAllocator<FeatureCounts>>;

  /// Reserves capacity for `expected_size` features.
  explicit CountTable(std::size_t expected_size);
  CountTable() : CountTable(0) {}

  /// Writes the counts of `ids` to `counts`, with zeros for ids that are absent.
  void look_up_counts(std::span<const FeatureId> ids, std::vector<Counts>& counts) const;

  /// Prefetches the slots of all `ids`.
  void prefetch(std::span<const FeatureId> ids) const {
    for (const FeatureId id : ids) __builtin_prefetch(&slots_[get_home_slot(id)]);
  }

  [[nodiscard]] bool contains(FeatureId id) const { return slots_[find_slot(id)].id != 0; }

  /// Inserts `id` with zero counts if it is absent.
  Counts& operator[](FeatureId id) {
    std::size_t slot = find_slot(id);
    if (slots_[slot].id == 0) {
      ++size_;
      if (is_over_load_factor()) {
        grow();
        slot = find_slot(id);
      }
      slots_[slot].id = id;
    }
    return slots_[slot].counts;
  }

  /// Inserts `entries` without probing. Their ids must be ascending, and greater than every id in
  /// the table.
  void append_sorted(std::span<const FeatureCounts> entries);

  /// Returns all entries sorted by id, reusing the table's memory.
  Entries to_sorted_entries() &&;

 private:
  [[nodiscard]] std::size_t get_home_slot(FeatureId id) const {
    return static_cast<std::size_t>((std::uint64_t{id} * slots_.size()) >> 32);
  }

  // Returns the slot that contains `id`, or the empty slot at which it would be inserted.
  [[nodiscard]] std::size_t find_slot(FeatureId id) const {
    std::size_t slot = get_home_slot(id);
    // A single branch tests "neither empty nor `id`", since which of the two ends the probe is
    // unpredictable.
    while (std::min(slots_[slot].id, slots_[slot].id ^ id) != 0) {
      if (++slot == slots_.size()) slot = 0;
    }
    return slot;
  }

  [[nodiscard]] bool is_over_load_factor() const { return size_ * 5 > slots_.size() * 3; }
  void grow();

  Entries slots_;  // An id of 0 marks an empty slot.
  std::size_t size_ = 0;
  std::size_t next_append_slot_ = 0;  // Follows the last slot that `append_sorted` filled.
};

/// Feature counts and their totals.
struct ModelCounts {
  ModelKind model{};
  CountTable table;
  Totals totals;

  /// Adds a message's `features` to the counts if `sign` is 1, or subtracts them if it is -1.
  void update_counts(const Features& features, Label label, Weights weights, int sign);
};

}  // namespace chaff::classify
