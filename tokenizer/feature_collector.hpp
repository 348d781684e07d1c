#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/types/features.hpp"
#include "mail/message/work_budget.hpp"
#include "tokenizer/words.hpp"

namespace chaff::tokenizer {

/// A namespace for features: the same text under two kinds gives two distinct features.
class FeatureKind {
 public:
  explicit FeatureKind(std::string_view name) noexcept
      : name_(name), hash_(compute_stable_hash(name)) {}

  [[nodiscard]] std::string_view get_name() const { return name_; }
  [[nodiscard]] std::uint64_t get_hash() const { return hash_; }

  [[nodiscard]] FeatureId compute_feature_id(std::uint64_t text_hash) const {
    return std::max(static_cast<FeatureId>(text_hash ^ hash_), FeatureId{1});
  }

 private:
  std::string_view name_;
  std::uint64_t hash_;
};

/// The human-readable form of a feature.
struct FeatureName {
  std::string kind;
  std::string text;
};

/// Collects the features of one message, one group at a time.
class FeatureCollector {
 public:
  /// The standard model counts a feature once per message; the textbook model counts every
  /// occurrence. `feature_names`, if not null, receives an entry for each id in the result.
  FeatureCollector(ModelKind model, std::vector<FeatureName>* feature_names,
                   mail::WorkBudget& budget);

  /// Assigns subsequently added features to `group`.
  void begin_group(Group group);

  /// Limits the current group to at most `max_additional` more features.
  void limit_additional_features(std::size_t max_additional) {
    max_size_ = std::min(max_size_, size_ + max_additional);
    fast_path_limit_ = std::min(fast_path_limit_, max_size_);
  }
  [[nodiscard]] bool is_full() const { return size_ >= max_size_; }

  void add(const FeatureKind& kind, std::string_view text);

  [[gnu::always_inline]] void add(const FeatureKind& kind, const Word& word) {
    add(kind, word.compute_hash(), [&word] { return word.text; });
  }

  /// Adds a feature whose `hash` is already computed. The result of `get_text` is used only if
  /// feature names are recorded.
  template <typename TextGetter>
  [[gnu::always_inline]] void add(const FeatureKind& kind, std::uint64_t hash,
                                  TextGetter get_text) {
    add_if(true, kind, hash, get_text);
  }

  /// Adds the feature if `condition` is true. Does not branch on `condition`, which is faster when
  /// it is unpredictable.
  template <typename TextGetter>
  [[gnu::always_inline]] void add_if(bool condition, const FeatureKind& kind, std::uint64_t hash,
                                     TextGetter get_text) {
    const FeatureId id = kind.compute_feature_id(hash);
    if (size_ >= fast_path_limit_) [[unlikely]] {
      if (condition) add_slow_path(kind, id, get_text());
    } else {
      add_unique(id, condition);
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] mail::WorkBudget& get_budget() const { return budget_; }
  [[nodiscard]] bool is_recording_names() const { return feature_names_ != nullptr; }

  Features finish() &&;

 private:
  [[gnu::always_inline]] void add_unique(FeatureId id, bool condition) {
    std::size_t slot = id % id_hash_set_.size();
    // A single, rarely taken branch tests that the slot is neither empty nor equal to `id`.
    while (std::min(id_hash_set_[slot], id_hash_set_[slot] ^ id) != 0)
      slot = (slot + 1) % id_hash_set_.size();
    const FeatureId added_id = (id_hash_set_[slot] ^ id) & (0U - static_cast<FeatureId>(condition));
    id_hash_set_[slot] |= added_id;
    unique_ids_[size_] = id;
    size_ += added_id != 0 ? 1 : 0;
  }

  void add_slow_path(const FeatureKind& kind, FeatureId id, std::string_view text);
  void end_group();

  static constexpr std::size_t kSlotCount = 4096;

  bool keeps_duplicates_;
  std::vector<FeatureName>* feature_names_;
  mail::WorkBudget& budget_;
  Features features_;
  std::size_t size_ = 0;
  std::size_t group_start_ = 0;
  std::size_t max_size_ = 0;
  std::size_t fast_path_limit_ = 0;               // 0 if every feature needs `add_slow_path`.
  std::array<FeatureId, kSlotCount> unique_ids_;  // Standard model only.
  std::array<FeatureId, kSlotCount> id_hash_set_{};
};

}  // namespace chaff::tokenizer
