#pragma once

#include <cstdint>

#include "base/types/label.hpp"

namespace chaff::classify {

/// Minimum similarities (Jaccard index) for a near-duplicate. Both groups must be similar: a
/// forgery copies a body, and a mailing list gives different senders the same metadata.
struct SimilarityThresholds {
  double body;
  double metadata;
  /// Short bodies can be similar by chance, so the metadata threshold rises towards this value as
  /// the body gets shorter.
  double metadata_for_empty_body;
};

/// The hyperparameters of the standard model. `benchmarks/fit-constants` fits them, and prints the
/// lines to paste here. docs/models.md gives the rationale.
struct Hyperparameters {
  /// Additive smoothing, in messages: added to each class's count of a feature after the classes
  /// are scaled to equal size.
  double smoothing_alpha = 0.2;

  /// Features are strongly correlated, so a group's log-likelihood ratio is divided by its size
  /// raised to this exponent.
  double group_size_exponent = 0.85;
  /// Added to the group's size, to reduce the contribution of a small group.
  double group_size_offset = 25;
  /// HTML tags and part types are strongly correlated, so together they count as at most this many
  /// features.
  double effective_markup_features = 3;
  double hidden_weight = 0.3;
  /// A known delivery route produces many redundant features, so metadata points above this value
  /// are compressed logarithmically.
  double metadata_knee = 4;

  /// The maximum ham contribution of the body, in points. Limits the effect of padding with ham
  /// words.
  double max_ham_contribution = 9;
  /// The maximum subarray sum of log-likelihood ratios at which the body's ham contribution is
  /// halved.
  double spam_subarray_threshold = 11;
  /// The metadata points at which `spam_subarray_threshold` is effectively halved.
  double metadata_spam_threshold = 5;
  /// Scales the overflow group's maximum subarray sum, since that group has only words, whereas the
  /// body also has stem and upper-case features.
  double overflow_weight = 1.5;
  /// The spam points that replace the body's ham contribution if both the maximum subarray sum and
  /// the metadata indicate spam.
  double spam_subarray_points = 1;

  /// Converts the sum of the groups' points to log-odds.
  double log_odds_per_point = 7;
  /// The number of messages in the minority class at which the log-odds are halved.
  double half_confidence_messages = 31;
  /// A larger store has larger ratios without a proportional gain in accuracy, so points are
  /// divided by the minority class's size raised to this exponent.
  double store_size_exponent = 0.17;
  /// Multiplied by log(spam messages / ham messages) and subtracted from the score, if the store
  /// has more spam than ham.
  double class_imbalance_penalty = 2.0;

  /// The coefficient of the other group's points in a group's sample weight. It is small, so that
  /// each group learns to classify independently.
  double other_group_weight = 0.18;
  /// The increase in points over which a message's weight falls by a factor of e.
  double weight_temperature = 1.16;
  /// The score against an unverified label at which the record's weight is halved.
  double mislabel_margin = 2.5;
  /// The minimum fraction of its weight that a verified spam record retains, however strongly it
  /// scores as ham. At full weight, one spam sent through a mailing list would misclassify the
  /// list's other posts.
  double min_verified_spam_weight = 0.6;

  // The remaining values are set by design, and are not fitted.

  /// Defines the unit of points: a group of this size has points equal to the sum of its
  /// log-likelihood ratios divided by the square root of its size.
  double reference_group_size = 200;
  /// The first pass of a refit weights each record against the preceding records, and later passes
  /// against all others.
  std::size_t fit_pass_count = 2;

  // Stored sketches are matched without a store's options, so these three are fixed.

  /// Stricter for spam than for ham, because a reply quotes the spam that it answers.
  static constexpr PerClass<SimilarityThresholds> kNearDuplicateThresholds{.spam = {0.6, 0.6, 0.95},
                                                                           .ham = {0.5, 0.5, 0.75}};
  /// A mailing list's footer can be most of a short post, so a body from a different sender must be
  /// almost identical.
  static constexpr double kMinSpamBodySimilarityAcrossSenders = 0.9;
  /// The metadata similarity that is typical for one sender.
  static constexpr double kMinSameSenderSimilarity = 0.75;

  /// How many of the newest ham records are searched for neighbours of a verified spam record.
  std::int64_t max_ham_searched = 2000;
  /// Below this similarity, a ham record shares too few features for its verdict to change.
  double min_neighbour_similarity = 0.25;
  /// How many of those neighbours are weighted again.
  std::size_t max_neighbours = 12;
};

inline constexpr Hyperparameters kFittedHyperparameters;

}  // namespace chaff::classify
