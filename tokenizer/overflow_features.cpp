#include "tokenizer/overflow_features.hpp"

#include <algorithm>
#include <array>

#include "tokenizer/word_reader.hpp"

namespace chaff::tokenizer {
namespace {

constexpr std::size_t kMaxOverflowFeatures = 30'000;

// Deduplicates words within a window of `kWindowWords`. A word counts again after that; otherwise
// padding that contains the spam payload's words would remove them from the payload itself.
class RecentWordFilter {
 public:
  /// Returns whether `id`, the next word of the text, should be counted.
  bool accept_word(FeatureId id) {
    Entry& entry = entries_[id % entries_.size()];
    const bool is_duplicate = entry.id == id && word_index_ - entry.word_index < kWindowWords;
    entry = {id, is_duplicate ? entry.word_index : word_index_};
    ++word_index_;
    return !is_duplicate;
  }

 private:
  static constexpr std::uint32_t kWindowWords = 200;
  struct Entry {
    FeatureId id;
    std::uint32_t word_index;  // Where `id` was last counted.
  };
  std::array<Entry, 512> entries_{};
  std::uint32_t word_index_ = 0;
};

// Appends to `ids` until its size is `max_ids`.
void add_overflow_words(std::span<const OverflowText> texts, mail::WorkBudget& budget,
                        std::size_t max_ids, std::vector<FeatureId>& ids,
                        std::vector<FeatureName>* feature_names) {
  static const FeatureKind body_kind("body");
  RecentWordFilter recent_words;
  for (const auto [text, is_hidden] : texts) {
    std::size_t id_count = ids.size();
    ids.resize(std::min(max_ids, id_count + text.size() / 2 + 1));
    WordReader reader(text, budget);
    for (Word word; id_count < ids.size() && reader.read_word(word);) {
      ids[id_count] = body_kind.compute_feature_id(word.compute_hash());
      const bool is_accepted = recent_words.accept_word(ids[id_count]);
      id_count += is_accepted ? 1 : 0;
      if (feature_names != nullptr && is_accepted)
        feature_names->push_back({is_hidden ? "hidden" : "rest", std::string(word.text)});
    }
    ids.resize(id_count);
  }
}

}  // namespace

void add_overflow_features(std::span<const OverflowText> texts, mail::Message& message,
                           Features& features, std::vector<FeatureName>* feature_names) {
  std::vector<FeatureId>& ids = features.ids;
  const std::size_t start = ids.size();
  message.budget.begin_stage();
  if (!texts.empty())
    add_overflow_words(texts, message.budget, start + kMaxOverflowFeatures, ids, feature_names);
  features.has_unread_text =
      ids.size() == start + kMaxOverflowFeatures || message.budget.is_exceeded() ||
      message.limits.contains(mail::Limit::size) || message.limits.contains(mail::Limit::text) ||
      message.limits.contains(mail::Limit::parts);
  if (features.has_unread_text) {
    // A placeholder feature ensures that the group exists, so that the effect of unread text on the
    // score can be reported.
    ids.push_back(FeatureKind("rest").compute_feature_id(hash_text("(unread)")));
    if (feature_names != nullptr) feature_names->push_back({"rest", "(unread)"});
  }
  if (ids.size() > start)
    features.runs.push_back({Group::overflow, static_cast<std::uint32_t>(ids.size() - start)});
}

}  // namespace chaff::tokenizer
