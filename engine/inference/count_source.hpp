#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "store/contacts.hpp"
#include "store/state.hpp"

namespace chaff::inference {

/// A store's data for one message's features, from a single snapshot.
struct LookupResult {
  std::shared_ptr<const store::State> state;
  std::vector<Counts> counts;
  /// The label of a verified record of the message or of a near-duplicate.
  std::optional<Label> verified_label;
};

/// What a classifier reads from a store: either its committed state, or a write transaction.
class CountSource {
 public:
  CountSource() = default;
  CountSource(const CountSource&) = delete;
  CountSource& operator=(const CountSource&) = delete;
  virtual ~CountSource() = default;

  [[nodiscard]] virtual std::shared_ptr<const store::State> get_state() const = 0;

  /// Reading several messages in one call may be faster than reading them separately.
  virtual std::vector<LookupResult> read(std::span<const Features* const> messages) = 0;
  LookupResult read(const Features& message) {
    return std::move(read(std::array{&message}).front());
  }

  /// Returns the counts of features of `Group::tally`.
  virtual std::vector<Counts> read_tallies(std::span<const FeatureId> ids) = 0;

  /// Returns the contact in each row of `row_ids`, or an empty vector if the store has no contacts.
  virtual std::vector<store::Contact> read_contacts(std::span<const FeatureId> row_ids) = 0;
};

}  // namespace chaff::inference
