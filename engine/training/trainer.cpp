#include "engine/training/trainer.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <format>
#include <memory>
#include <utility>
#include <vector>

#include "engine/training/pruning.hpp"
#include "store/events.hpp"
#include "store/row_checksums.hpp"
#include "tokenizer/tokenizer.hpp"

namespace chaff::training {
namespace {

// A weight depends on the records learned before it, so weights become stale as a class grows.
// Refitting whenever 1/20 of a class has changed has a constant amortized cost per message.
constexpr std::int64_t kRefitDivisor = 20;
constexpr std::int64_t kMinPendingForRefit = 1000;

// Up to this size, a refit takes no longer than writing one change.
constexpr std::int64_t kMaxMessagesToAlwaysRefit = 200;
// Above this size, a refit could exceed Dovecot's 10-second timeout for learning scripts, so it
// runs only after a large change or on "chaff refit".
constexpr std::int64_t kMaxMessagesForAutomaticRefit = 250'000;
}  // namespace

Trainer::Trainer(const StoreOptions& options, store::IfMissing if_missing,
                 pipeline::Observer& observer)
    : options_(options), observer_(observer), transaction_(options, if_missing) {
  const bool is_repair = options.refit_policy == RefitPolicy::immediate;
  warn_of_removed_rows(transaction_.get_removed_rows());
  if (options.should_leave_cluster) transaction_.get_journal().stop_replication();
  if (is_repair && !get_address_book().reset_if_corrupt()) {
    observer.on_warning(
        "the correspondents table was corrupt and has been cleared; \"chaff sync --reread\" "
        "rebuilds it from the mail");
  }
  if (transaction_.needs_refit() || is_repair) refit();
  // The migration of a large store lifts its limit, which its cluster must do too.
  if (transaction_.needs_refit() && transaction_.get_max_messages() == kMaxMessageLimit)
    transaction_.get_journal().record_change(
        store::LimitChange{kMaxMessageLimit, get_next_timestamp({})});
  if (const std::size_t suspected_count =
          transaction_.needs_refit()
              ? store::read_suspected_mislabels(transaction_.get_database()).size()
              : 0;
      suspected_count > 0) {
    observer.on_warning(
        std::format("the store was upgraded, and {} of its records are now suspected mislabels; "
                    "\"chaff sync --verbose\" lists them",
                    suspected_count));
  }
  // A limit far below the store's size was replicated from a cluster, and may not be intended for
  // this store.
  const std::int64_t max_messages = transaction_.get_max_messages();
  should_enforce_limit_ = options.max_messages || transaction_.get_totals().get_total_messages() <=
                                                      max_messages + max_messages / kRefitDivisor;
  may_prune_ = options.max_messages.has_value();
  if (options.max_messages) transaction_.set_message_limit(*options.max_messages);
}

LearnOutcome Trainer::learn_message(pipeline::MessageKey message_key, Label label,
                                    LabelConfidence confidence, const Features& features) {
  if (!features.runs.empty() && features.runs.back().group == Group::overflow) {
    Features trainable_features = features;
    remove_group(trainable_features, Group::overflow);
    return learn_message(message_key, label, confidence, trainable_features);
  }
  const std::uint64_t message_digest = message_key.message_digest;
  if (message_key.wrapper_digest != 0) update_features(message_key, features);
  const auto old_record = store::find_record(transaction_.get_database(), message_digest);
  const bool is_verified = confidence == LabelConfidence::verified;
  const bool was_verified = old_record && old_record->get_confidence() == LabelConfidence::verified;
  const bool has_same_label = old_record && old_record->label == label;
  if (!is_verified && (has_same_label || was_verified)) {
    if (old_record->tokenizer_version < tokenizer::kVersion) update_features(message_key, features);
    return has_same_label ? LearnOutcome::known : LearnOutcome::overruled;
  }
  if (has_same_label && was_verified && old_record->tokenizer_version >= tokenizer::kVersion) {
    transaction_.touch_record(*old_record);
    return LearnOutcome::known;
  }
  if (old_record) transaction_.remove_record(*old_record);
  transaction_.add_pending_record(
      {.message_digest = message_digest,
       .label = label,
       .timestamp = get_next_timestamp(old_record),
       .tokenizer_version = tokenizer::kVersion,
       .label_status = is_verified ? store::LabelStatus::verified : store::LabelStatus::unverified,
       .arrival_time = message_key.arrival_time},
      features);
  may_prune_ = should_enforce_limit_;
  if (!has_same_label) return old_record ? LearnOutcome::corrected : LearnOutcome::added;
  return was_verified ? LearnOutcome::known : LearnOutcome::confirmed;
}

void Trainer::update_features(pipeline::MessageKey message_key, const Features& features) {
  auto record = store::find_record(transaction_.get_database(), message_key.message_digest);
  const auto wrapper_record =
      message_key.wrapper_digest != 0
          ? store::find_record(transaction_.get_database(), message_key.wrapper_digest)
          : std::nullopt;
  if (wrapper_record) transaction_.forget_record(*wrapper_record);
  if (record ? record->tokenizer_version >= tokenizer::kVersion : !wrapper_record) return;
  if (record) transaction_.remove_record(*record);
  if (!record) record = wrapper_record;
  record->message_digest = message_key.message_digest;
  // One microsecond later: it supersedes its old version in a cluster, but no newer record.
  ++record->timestamp;
  record->tokenizer_version = tokenizer::kVersion;
  record->weights = {};
  record->arrival_time = message_key.arrival_time;
  transaction_.add_pending_record(*record, features);
  ++retokenized_count_;
}

std::optional<store::TrainingRecord> Trainer::find_record(pipeline::MessageKey message_key) {
  const auto record = store::find_record(transaction_.get_database(), message_key.message_digest);
  return record || message_key.wrapper_digest == 0
             ? record
             : store::find_record(transaction_.get_database(), message_key.wrapper_digest);
}

bool Trainer::forget_message(pipeline::MessageKey message_key,
                             std::optional<Label> required_label) {
  const std::uint64_t message_digest = message_key.message_digest;
  const auto record = find_record(message_key);
  if (required_label && (!record || record->label != required_label)) return false;
  store::write_event(transaction_.get_database(), store::EventKind::forgotten,
                     {message_digest, std::time(nullptr)});
  if (record) {
    transaction_.forget_record(*record);
  } else {
    transaction_.get_journal().record_change(
        store::ForgetChange{message_digest, get_next_timestamp(record)});
  }
  return record.has_value();
}

bool Trainer::remove_unverified_record(std::uint64_t message_digest) {
  const auto record = store::find_record(transaction_.get_database(), message_digest);
  if (!record || record->get_confidence() == LabelConfidence::verified) return false;
  transaction_.forget_record(*record);
  return true;
}

bool Trainer::needs_refit() const {
  const auto is_stale = [this](Label label) {
    const std::int64_t change_count = transaction_.get_changes_since_refit()[label];
    return change_count > 0 &&
           change_count * kRefitDivisor >= transaction_.get_totals().message_counts[label];
  };
  return transaction_.get_model().kind == ModelKind::standard &&
         (is_stale(Label::spam) || is_stale(Label::ham));
}

bool Trainer::should_refit_now() const {
  if (transaction_.get_model().kind == ModelKind::textbook || transaction_.get_pending_count() == 0)
    return false;
  const std::int64_t message_count = transaction_.get_totals().get_total_messages();
  if (message_count <= kMaxMessagesToAlwaysRefit) return true;
  if (options_.refit_policy == RefitPolicy::deferred) return false;
  return transaction_.get_pending_count() >= kMinPendingForRefit ||
         (needs_refit() && message_count <= kMaxMessagesForAutomaticRefit);
}

void Trainer::compute_pending_weights() {
  const std::int64_t max_messages = transaction_.get_max_messages();
  // Only learning triggers pruning; forgetting and replication do not.
  if (may_prune_ && transaction_.get_model().kind == ModelKind::standard &&
      transaction_.get_totals().get_total_messages() > max_messages)
    pruned_count_ += prune_to_count(transaction_, max_messages - max_messages / kRefitDivisor);
  if (should_refit_now()) {
    refit();
  } else {
    transaction_.compute_pending_weights();
  }
  transaction_.flush_contacts();
}

void Trainer::refit() {
  store::Database& database = transaction_.get_database();
  store::set_cache_size(database, store::CacheSize::large);
  const auto fit = [&] {
    return fit_training_set(database, transaction_.get_model(), options_, observer_);
  };
  std::optional<FitResult> result;
  try {
    result = fit();
  } catch (const store::CorruptionError&) {
    const std::vector<std::string> removed_rows = store::remove_corrupt_rows(database);
    if (removed_rows.empty()) throw;
    warn_of_removed_rows(removed_rows);
    result = fit();
  }
  transaction_.apply_fit(std::move(*result), database);
}

void Trainer::warn_of_removed_rows(std::span<const std::string> rows) {
  if (rows.empty()) return;
  observer_.on_warning(
      std::format("{}: the refit left out corrupt rows ({}); \"chaff restore\" or \"chaff sync "
                  "--reread\" recovers their messages",
                  options_.path, store::summarize_rows(rows)));
}

void Trainer::commit() {
  compute_pending_weights();
  transaction_.commit();
}

inference::Classifier Trainer::make_classifier(inference::ClassifierOptions classifier_options) {
  classifier_options.hyperparameters = options_.hyperparameters;
  // The pointer does not own the transaction.
  return {{std::shared_ptr<void>(), &transaction_}, nullptr, std::move(classifier_options)};
}

}  // namespace chaff::training
