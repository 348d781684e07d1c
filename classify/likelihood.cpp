#include "classify/likelihood.hpp"

namespace chaff::classify {

Likelihoods::Likelihoods(const Model& model, const Hyperparameters& hyperparameters,
                         const Totals& totals, Group group) {
  const auto found = totals.groups.find(get_distribution_group(group));
  if (found == totals.groups.end()) return;
  const auto& [class_totals, vocabulary_size] = found->second;
  const auto vocabulary = static_cast<double>(std::max<std::int64_t>(vocabulary_size, 1));
  for (const Label label : {Label::spam, Label::ham}) {
    const auto total = static_cast<double>(class_totals[label]);
    if (model.kind == ModelKind::textbook) {
      // The m-estimate (count + m * p) / (total + m), with p = 1 / vocabulary.
      const double m = model.smoothing.value_or(vocabulary);
      scale_[label] = total + m > 0 ? 1 / (total + m) : 0;
      smoothing_terms_[1][label] = (total + m > 0 ? m * scale_[label] : 1) / vocabulary;
    } else if (class_totals.spam > 0 && class_totals.ham > 0) {
      scale_[label] = 1 / total;
      smoothing_terms_[1][label] = hyperparameters.smoothing_alpha * kCountsPerMessage * 2 /
                                   static_cast<double>(class_totals.spam + class_totals.ham);
    }
  }
}

}  // namespace chaff::classify
