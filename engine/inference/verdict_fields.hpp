#pragma once

// The header fields that record a verdict: X-Chaff, and those of the filters that chaff replaces.

#include "engine/inference/classification_result.hpp"
#include "mail/message/header_edit.hpp"

namespace chaff::inference {

enum class VerdictFieldSet : std::uint8_t {
  chaff_only,
  /// Also X-Spam-Flag, X-Spam-Status and X-Spam-Level.
  with_spamassassin,
  /// The SpamAssassin fields, and rspamd's X-Spam.
  with_all,
};

/// SpamAssassin's clients treat a score at or above this threshold as spam.
inline constexpr double kSpamdThreshold = 5;

/// Returns the score, clamped to the verdict's side of `kSpamdThreshold` even after rounding.
double compute_spamd_score(const ClassificationResult& result);

/// Returns the rule name that represents `verdict` in spamd and rspamd responses.
std::string_view get_rule_symbol(classify::Verdict verdict);

bool is_chaff_field(std::string_view name);

/// Builds the header edit that records `result`. For outgoing mail it adds no fields, but still
/// removes existing ones.
mail::HeaderEdit make_header_edit(const ClassificationResult& result, VerdictFieldSet field_set);

}  // namespace chaff::inference
