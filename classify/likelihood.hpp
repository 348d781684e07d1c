#pragma once

#include <algorithm>
#include <array>

#include "base/types/counts.hpp"
#include "classify/hyperparameters.hpp"

namespace chaff::classify {

/// The standard model's fixed-point scale: the count that represents one message at full weight.
inline constexpr double kCountsPerMessage = 1024;

/// Likelihood ratios are clamped between this value and its inverse.
inline constexpr double kMaxLikelihoodRatio = 1e100;

/// P(feature | class) within one group of features: multinomial, with the smoothing that the model
/// specifies.
class Likelihoods {
 public:
  Likelihoods(const Model& model, const Hyperparameters& hyperparameters, const Totals& totals,
              Group group);

  [[nodiscard]] double compute_likelihood(Counts counts, Label label) const {
    return counts[label] * scale_[label] + smoothing_terms_[1][label];
  }

  /// Returns P(feature | spam) / P(feature | ham), or 1 for an unknown feature. The ratio is
  /// clamped by `kMaxLikelihoodRatio`, so it is finite even if a likelihood is zero.
  [[nodiscard]] double compute_ratio(Counts counts) const {
    // Selects by index, since a branch on whether a feature is known is unpredictable.
    const PerClass<double>& smoothing_term =
        smoothing_terms_[(counts.spam | counts.ham) != 0 ? 1 : 0];
    const double spam = counts.spam * scale_.spam + smoothing_term.spam;
    const double ham = counts.ham * scale_.ham + smoothing_term.ham + kMinDivisor;
    return std::min(std::max(spam / ham, 1 / kMaxLikelihoodRatio), kMaxLikelihoodRatio);
  }

 private:
  static constexpr double kMinDivisor = 1e-300;

  PerClass<double> scale_;
  std::array<PerClass<double>, 2> smoothing_terms_{{{1, 1}, {1, 1}}};  // Unknown, known features.
};

}  // namespace chaff::classify
