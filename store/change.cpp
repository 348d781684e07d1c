#include "store/change.hpp"

#include <format>
#include <utility>

namespace chaff::store {
namespace {

// Reserved keys. The cluster's SQL depends on them.
constexpr std::uint64_t kLimitKey = 1;
constexpr std::uint64_t kErasureKey = 2;

// `value` occupies the column of the metadata weight.
ChangeRow make_change_row(ChangeKind kind, std::uint64_t key, std::uint32_t value,
                          std::int64_t timestamp) {
  return {kind, {.message_digest = key, .weights = {.metadata = value}, .timestamp = timestamp}};
}

struct ChangeEncoder {
  ChangeRow operator()(const LearnChange& change) const {
    return {ChangeKind::learn, change.record, change.serialized_features};
  }
  ChangeRow operator()(const WeightChange& change) const {
    return {ChangeKind::update_weights, change.record};
  }
  ChangeRow operator()(const ForgetChange& change) const {
    return make_change_row(ChangeKind::forget, change.key, 0, change.timestamp);
  }
  ChangeRow operator()(const LimitChange& change) const {
    return make_change_row(ChangeKind::limit, kLimitKey,
                           static_cast<std::uint32_t>(change.max_messages), change.timestamp);
  }
  ChangeRow operator()(const ContactChange& change) const {
    return make_change_row(
        change.contact.relation == Relation::none ? ChangeKind::forget : ChangeKind::contact,
        change.contact.key, change.contact.serialize(), change.timestamp);
  }
  ChangeRow operator()(const EraseChange& change) const {
    return make_change_row(ChangeKind::erase, kErasureKey, 0, change.timestamp);
  }
};

}  // namespace

ChangeRow encode_change(const Change& change) { return std::visit(ChangeEncoder{}, change); }

Change decode_change(ChangeRow row) {
  const std::uint64_t key = row.record.message_digest;
  const std::uint32_t value = row.record.weights.metadata;
  const std::int64_t timestamp = row.record.timestamp;
  switch (row.kind) {
    case ChangeKind::learn: return LearnChange{row.record, std::move(row.serialized_features)};
    case ChangeKind::update_weights: return WeightChange{row.record};
    case ChangeKind::forget: return ForgetChange{key, timestamp};
    case ChangeKind::limit: return LimitChange{value, timestamp};
    case ChangeKind::contact: return ContactChange{Contact::deserialize(key, value), timestamp};
    case ChangeKind::erase: return EraseChange{timestamp};
  }
  throw Error(ErrorKind::invalid_data,
              std::format("invalid change kind {}: expected 0 to {}", std::to_underlying(row.kind),
                          std::to_underlying(ChangeKind::erase)));
}

}  // namespace chaff::store
