#pragma once

// The changes that a cluster replicates, and their stored encoding. Timestamps are in microseconds
// since the Unix epoch; of two changes with one key, the later wins.

#include <cstdint>
#include <string>
#include <variant>

#include "store/contacts.hpp"
#include "store/training_set.hpp"

namespace chaff::store {

struct LearnChange {
  TrainingRecord record;
  /// Empty in a change for the outbox, which copies the features from the training set.
  std::string serialized_features;
};

/// New weights and label status. Applied only if the message still has this label.
struct WeightChange {
  TrainingRecord record;
};

struct ForgetChange {
  std::uint64_t key;  // A message digest or a contact key.
  std::int64_t timestamp;
};

struct LimitChange {
  std::int64_t max_messages;
  std::int64_t timestamp;
};

struct ContactChange {
  Contact contact;
  std::int64_t timestamp;
};

/// Permanently deletes all training data from before `timestamp`.
struct EraseChange {
  std::int64_t timestamp;
};

using Change =
    std::variant<LearnChange, ForgetChange, WeightChange, LimitChange, ContactChange, EraseChange>;

/// The values are part of the store's format.
enum class ChangeKind : std::uint8_t {
  learn = 0,
  forget = 1,
  update_weights = 2,
  limit = 3,
  contact = 4,
  erase = 5
};

/// A change as stored in the outbox and in the cluster, where every kind has a training record's
/// columns. `record.message_digest` is the change's key.
struct ChangeRow {
  ChangeKind kind{};
  TrainingRecord record;
  std::string serialized_features;
};

/// A contact whose relation is `none` is encoded as `ChangeKind::forget`.
ChangeRow encode_change(const Change& change);
Change decode_change(ChangeRow row);

}  // namespace chaff::store
