#include "classify/near_duplicate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <tuple>

#include "base/common/endian.hpp"
#include "base/common/hash.hpp"
#include "classify/hyperparameters.hpp"

namespace chaff::classify {
namespace {

// A key hashes four samples. Two messages with a similarity of 75% share one of the twelve keys
// with probability 98%, and two with a similarity of 20% with probability 2%.
constexpr std::size_t kSampleCount = 32;
constexpr std::size_t kSampledKeyCount = 12;

struct Overlap {
  double similarity = 1;
  double fill_ratio = 0;  // The fraction of bins that are non-empty in either sketch.
};

Overlap compute_overlap(const Sketch::Bins& first, const Sketch::Bins& second) {
  int filled_count = 0;
  int differing_count = 0;
  for (std::size_t bin = 0; bin < first.size(); ++bin) {
    filled_count += (first[bin] & second[bin]) != Sketch::kEmptyBin ? 1 : 0;
    differing_count += first[bin] != second[bin] ? 1 : 0;
  }
  if (filled_count == 0) return {};
  return {1 - 1.0 * differing_count / filled_count,
          filled_count / static_cast<double>(first.size())};
}

// Selects the best matching record for one message from the candidates that are added.
class BestMatchSelector {
 public:
  explicit BestMatchSelector(const Sketch& message_sketch) : message_sketch_(message_sketch) {}

  void add_candidate(const VerifiedRecord& record) {
    if (!record.applies_to_near_duplicates &&
        record.sketch.body_digest != message_sketch_.body_digest)
      return;
    if (!is_near_duplicate(message_sketch_, record.sketch, record.label)) return;
    if (best_record_ == nullptr || get_rank(record) > get_rank(*best_record_))
      best_record_ = &record;
  }

  [[nodiscard]] std::optional<Label> get_label() const {
    return best_record_ != nullptr ? std::optional(best_record_->label) : std::nullopt;
  }

 private:
  [[nodiscard]] std::tuple<bool, bool, std::int64_t, bool> get_rank(
      const VerifiedRecord& record) const {
    const bool is_same_body = record.sketch.body_digest == message_sketch_.body_digest;
    return {is_same_body,
            is_same_body && record.sketch.metadata_digest == message_sketch_.metadata_digest,
            record.timestamp, record.label == Label::ham};
  }

  const Sketch& message_sketch_;
  const VerifiedRecord* best_record_ = nullptr;
};

}  // namespace

Sketch compute_sketch(const Features& features) {
  Sketch sketch;
  sketch.body.fill(Sketch::kEmptyBin);
  sketch.metadata.fill(Sketch::kEmptyBin);
  std::span<const FeatureId> remaining_ids = features.ids;
  for (const auto [group, size] : features.runs) {
    const std::span<const FeatureId> ids = remaining_ids.first(size);
    remaining_ids = remaining_ids.subspan(size);
    if (group != Group::body && group != Group::metadata) continue;
    Sketch::Bins& bins = group == Group::body ? sketch.body : sketch.metadata;
    if (group == Group::metadata && size > 0) sketch.sender_id = ids.front();
    std::uint64_t digest = 0;
    for (const FeatureId id : ids) {
      std::uint16_t& bin = bins[id % bins.size()];
      bin = std::min(bin, static_cast<std::uint16_t>(id >> 16));
      digest += std::uint64_t{id} * id;
    }
    (group == Group::body ? sketch.body_digest : sketch.metadata_digest) = digest;
  }
  return sketch;
}

std::vector<FeatureId> compute_lsh_keys(const Sketch& sketch) {
  std::array<std::uint16_t, kSampleCount> samples{};
  for (std::size_t i = 0; i < kSampleCount; ++i) {
    samples[i] = std::min({sketch.body[i], sketch.body[i + kSampleCount], sketch.metadata[i],
                           sketch.metadata[i + kSampleCount]});
  }
  std::vector<FeatureId> keys;
  keys.reserve(kSampledKeyCount + 2);
  const auto add_key = [&keys](const auto& values) {
    auto little_endian_values = values;
    for (auto& value : little_endian_values) value = to_little_endian(value);
    keys.push_back(
        std::max(static_cast<FeatureId>(compute_array_hash(little_endian_values)), FeatureId{1}));
  };
  for (std::size_t key_index = 0; key_index < kSampledKeyCount; ++key_index) {
    // The first eight keys use disjoint samples. Each of the others takes its samples from four of
    // those keys.
    const std::size_t stride = key_index < kSampleCount / 4 ? 1 : kSampleCount / 4;
    const std::size_t first_sample = key_index < kSampleCount / 4
                                         ? key_index * 4
                                         : (key_index - kSampleCount / 4) * 2 + key_index % 2;
    add_key(std::array{static_cast<std::uint16_t>(key_index), samples[first_sample],
                       samples[first_sample + stride], samples[first_sample + 2 * stride],
                       samples[first_sample + 3 * stride]});
  }
  add_key(std::array{sketch.body_digest});
  add_key(std::array{sketch.body_digest, sketch.metadata_digest});
  return keys;
}

double compute_similarity(const Sketch& first, const Sketch& second) {
  return (compute_overlap(first.body, second.body).similarity +
          compute_overlap(first.metadata, second.metadata).similarity) /
         2;
}

bool is_near_duplicate(const Sketch& message_sketch, const Sketch& verified_sketch, Label label) {
  const SimilarityThresholds& thresholds = Hyperparameters::kNearDuplicateThresholds[label];
  const Overlap body = compute_overlap(message_sketch.body, verified_sketch.body);
  const bool is_spam_from_other_sender =
      label == Label::spam && message_sketch.sender_id != verified_sketch.sender_id;
  return body.similarity >= (is_spam_from_other_sender
                                 ? Hyperparameters::kMinSpamBodySimilarityAcrossSenders
                                 : thresholds.body) &&
         compute_overlap(message_sketch.metadata, verified_sketch.metadata).similarity >=
             std::lerp(thresholds.metadata_for_empty_body, thresholds.metadata, body.fill_ratio);
}

bool has_same_sender(const Sketch& first, const Sketch& second) {
  return first.sender_id == second.sender_id ||
         compute_overlap(first.metadata, second.metadata).similarity >=
             Hyperparameters::kMinSameSenderSimilarity;
}

void NearDuplicateIndex::add(const VerifiedRecord& record) {
  records_[record.row_id] = record;
  const auto get_recency_key = [](const VerifiedRecord& candidate) {
    return std::tie(candidate.timestamp, candidate.sketch.body_digest,
                    candidate.sketch.metadata_digest);
  };
  for (const FeatureId key : compute_lsh_keys(record.sketch)) {
    std::uint32_t& newest_row_id = keys_[key][record.label];
    if (newest_row_id == 0 || get_recency_key(record) > get_recency_key(records_.at(newest_row_id)))
      newest_row_id = record.row_id;
  }
}

std::optional<Label> NearDuplicateIndex::find_verified_label(const Sketch& message_sketch) const {
  std::vector<Counts> row_ids;
  keys_.look_up_counts(compute_lsh_keys(message_sketch), row_ids);
  BestMatchSelector selector(message_sketch);
  for (const auto [spam, ham] : row_ids) {
    if (spam != 0) selector.add_candidate(records_.at(spam));
    if (ham != 0) selector.add_candidate(records_.at(ham));
  }
  return selector.get_label();
}

std::optional<Label> find_verified_label(const Sketch& message_sketch,
                                         std::span<const VerifiedRecord> candidates) {
  BestMatchSelector selector(message_sketch);
  for (const VerifiedRecord& record : candidates) selector.add_candidate(record);
  return selector.get_label();
}

}  // namespace chaff::classify
