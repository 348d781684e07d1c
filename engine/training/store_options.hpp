#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "classify/hyperparameters.hpp"
#include "engine/inference/classifier.hpp"
#include "engine/inference/store_reader.hpp"
#include "store/open.hpp"

namespace chaff::training {

/// Default message limit. Above its limit, the standard model prunes its oldest records.
inline constexpr std::int64_t kDefaultMaxMessages = 200'000;
inline constexpr std::int64_t kMinMessageLimit = 100;
using store::kMaxMessageLimit;

inline std::int64_t get_message_limit(const store::State& state) {
  return state.max_messages != 0 ? state.max_messages : kDefaultMaxMessages;
}

enum class RefitPolicy : std::uint8_t {
  when_due,
  /// The caller schedules refits, except in a store so small that a refit costs no more than the
  /// change itself.
  deferred,
  /// Refits on opening, and rebuilds all derived data from the training set.
  immediate,
};

struct StoreOptions {
  std::string path;  // Empty for a temporary store.
  /// The model of a new store, which an existing store must match. If unset, any model is accepted.
  std::optional<Model> model;
  /// A new message limit, which is persisted in the store.
  std::optional<std::int64_t> max_messages;
  /// The cutoffs and sender lists with which the user's mail is classified.
  inference::ClassifierOptions classifier_options;
  /// For a user store: the site store, whose counts are included when computing sample weights.
  std::shared_ptr<inference::StoreReader> site_store;
  /// How long to wait for another writer.
  std::chrono::milliseconds busy_timeout = store::kWriterTimeout;
  RefitPolicy refit_policy = RefitPolicy::when_due;
  /// Whether to remove the store from its cluster, if it is in one.
  bool should_leave_cluster = false;
  /// Non-default values are only for hyperparameter search on a temporary store.
  classify::Hyperparameters hyperparameters;
};

/// Returns the model for which messages must be tokenized. Throws if the store is not writable or
/// has a different model, so that training fails before any mail is read.
Model resolve_training_model(const StoreOptions& options);

/// Throws if `options.model` is set and differs from `stored_model`.
void require_matching_model(const StoreOptions& options, const Model& stored_model);

}  // namespace chaff::training
