#include "engine/training/health.hpp"

#include <algorithm>
#include <ctime>
#include <format>

#include "classify/verdict.hpp"
#include "engine/inference/store_reader.hpp"
#include "store/contacts.hpp"
#include "store/counts.hpp"
#include "store/events.hpp"
#include "store/open.hpp"
#include "store/schema.hpp"
#include "store/sync_state.hpp"
#include "store/training_set.hpp"
#include "tokenizer/tokenizer.hpp"

namespace chaff::training {
namespace {

constexpr std::int64_t kRecommendedMessagesPerClass = 200;
constexpr std::int64_t kMaxClassImbalanceRatio = 20;
constexpr std::int64_t kMaxIdleDays = 90;
constexpr std::int64_t kSecondsPerDay = 86'400;

void add_class_advice(StoreHealth& health, Label label) {
  const std::int64_t class_count = health.state.totals.message_counts[label];
  const std::int64_t other_class_count = health.state.totals.get_total_messages() - class_count;
  const std::int64_t idle_days =
      (std::time(nullptr) - health.last_learned_time[label]) / kSecondsPerDay;
  if (class_count < kRecommendedMessagesPerClass) {
    health.advice.push_back(
        std::format("Train more {}: many verdicts are unsure below {} messages.", to_string(label),
                    kRecommendedMessagesPerClass));
  } else if (class_count * kMaxClassImbalanceRatio < other_class_count) {
    health.advice.push_back(std::format("Train more {}: the other class is {} times as large.",
                                        to_string(label), other_class_count / class_count));
  }
  if (idle_days > kMaxIdleDays) {
    health.advice.push_back(
        std::format("No {} has been learned for {} days, so the model may be stale.",
                    to_string(label), idle_days));
  }
  if (health.state.changes_since_refit[label] * 10 > class_count)
    health.advice.emplace_back("Run \"chaff refit\".");
}

OutcomeCounts count_recent_outcomes(store::Database& database, std::int64_t day_count) {
  const auto count_events = [&](store::EventKind kind) {
    const std::int64_t start_time = std::time(nullptr) - day_count * kSecondsPerDay;
    return std::ranges::count_if(store::read_events(database, kind),
                                 [&](const auto& event) { return event.timestamp >= start_time; });
  };
  return {count_events(store::EventKind::true_positive),
          count_events(store::EventKind::false_negative),
          count_events(store::EventKind::false_positive)};
}

}  // namespace

StoreHealth compute_store_health(const std::string& store_path, StoreScope scope) {
  const auto database = store::open_for_reading(store_path);
  const store::Transaction snapshot(*database, store::Access::read);
  StoreHealth health{store::read_state(*database), store::get_used_bytes(*database),
                     database->get_format_version(), tokenizer::kVersion};
  // Reading the counts and sketches verifies their checksums.
  store::read_all_counts(*database, [](auto /*entries*/) {});
  if (health.state.verified_record_count > 0)
    inference::load_near_duplicate_index(*database, health.state.verified_record_count);
  if (store::is_export(*database))
    health.last_learned_time = {health.state.refit_time, health.state.refit_time};
  std::int64_t outdated_count = 0;
  store::for_each_record(*database, [&](const store::TrainingRecord& record) {
    health.last_learned_time[record.label] = std::max(
        health.last_learned_time[record.label], record.timestamp / store::kMicrosecondsPerSecond);
    if (record.tokenizer_version < tokenizer::kVersion) ++outdated_count;
    if (record.label_status == store::LabelStatus::suspected_mislabel)
      ++health.suspected_mislabel_count;
  });
  health.correspondent_count =
      std::ranges::count_if(store::read_all_contacts(*database), &store::Contact::is_correspondent);
  health.waiting_count = store::count_pending_messages(*database);
  health.imap_accounts = store::read_imap_activity(*database);
  health.last_week = count_recent_outcomes(*database, 7);
  health.last_month = count_recent_outcomes(*database, 30);
  if (health.suspected_mislabel_count > 0)
    health.advice.emplace_back(
        "Suspected mislabels have little weight. \"chaff sync --verbose\" lists those in a "
        "Maildir.");
  health.is_ready = scope == StoreScope::user;
  if (health.is_ready) return health;
  const std::string missing_training =
      classify::describe_missing_training(health.state.model, health.state.totals);
  health.is_ready = missing_training.empty();
  if (store::is_export(*database)) {
    health.advice.emplace_back(
        "This is an export, which is read-only. \"chaff export\" updates it from its source "
        "store.");
  } else if (!health.is_ready) {
    health.advice.push_back("Every verdict is unsure until the store has learned " +
                            missing_training + '.');
  } else if (health.state.model.kind == ModelKind::standard) {
    for (const Label label : {Label::spam, Label::ham}) add_class_advice(health, label);
  }
  // Deleted mail cannot be retokenized, so advise only if most records are outdated.
  if (outdated_count * 2 > health.state.totals.get_total_messages()) {
    health.advice.push_back(std::format(
        "{} messages use an older tokenizer; \"sync\" or \"train\" updates them.", outdated_count));
  }
  return health;
}

}  // namespace chaff::training
