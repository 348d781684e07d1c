#include "engine/training/pruning.hpp"

#include <algorithm>
#include <tuple>

namespace chaff::training {

std::int64_t get_message_time(const store::TrainingRecord& record) {
  // The sender can forge a future date, so the arrival time is capped at `learned_time`.
  const std::int64_t learned_time = record.timestamp / store::kMicrosecondsPerSecond;
  return record.arrival_time == 0 ? learned_time : std::min(record.arrival_time, learned_time);
}

std::int64_t prune_to_count(StoreTransaction& transaction, std::int64_t keep_count) {
  if (transaction.get_totals().get_total_messages() <= keep_count) return 0;
  std::vector<store::TrainingRecord> records = store::read_all_records(transaction.get_database());
  const std::int64_t spam_count =
      std::ranges::count(records, Label::spam, &store::TrainingRecord::label);
  const std::int64_t ham_count = std::ssize(records) - spam_count;
  const std::int64_t kept_spam_count =
      std::min(spam_count, std::max(keep_count / 2, keep_count - ham_count));
  PerClass<std::int64_t> excess_counts{spam_count - kept_spam_count,
                                       ham_count - (keep_count - kept_spam_count)};
  std::ranges::sort(records, {}, [](const store::TrainingRecord& record) {
    return std::tuple(record.get_confidence(), get_message_time(record), record.timestamp,
                      record.row_id);
  });
  for (const store::TrainingRecord& record : records) {
    if (excess_counts[record.label]-- > 0) transaction.forget_record(record);
  }
  return std::ssize(records) - keep_count;
}

std::int64_t prune_records_before(StoreTransaction& transaction, std::int64_t cutoff_time) {
  transaction.get_address_book().forget_contacts_before(cutoff_time);
  std::int64_t pruned_count = 0;
  for (const store::TrainingRecord& record : store::read_all_records(transaction.get_database())) {
    if (record.timestamp / store::kMicrosecondsPerSecond >= cutoff_time) continue;
    transaction.forget_record(record);
    ++pruned_count;
  }
  return pruned_count;
}

}  // namespace chaff::training
