#include "server/multiuser/aggregation.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "engine/training/pruning.hpp"
#include "server/multiuser/user_stores.hpp"
#include "store/aggregated_records.hpp"

namespace chaff::multiuser {
namespace {

using classify::Verdict;
using store::TrainingRecord;
using DigestSet = boost::unordered_flat_set<std::uint64_t>;

constexpr std::array kLabels{Label::ham, Label::spam};
// Lower bound on each user's quota of records per class, regardless of the median.
constexpr std::size_t kMinUserQuota = 500;
// Users are split into this many folds, each validated against a sample of the other folds'
// records.
constexpr std::size_t kFoldCount = 5;
constexpr std::size_t kTrainingSamplesPerClass = 1500;
// Typical users are below 5%, and mislabel detection alone tolerates about 10%.
constexpr double kMaxDisagreementRate = 0.15;
constexpr std::size_t kMinValidationSamples = 10;

struct UserRecords {
  std::string key;
  std::string path;
  PerClass<std::vector<TrainingRecord>> records;  // Newest first.
  /// The fraction of records that the other users contradict, in the class where it is higher.
  double disagreement_rate = 0;
};

// Skips records that were removed or relabelled after they were listed.
template <typename Visit>
void for_each_with_features(const UserRecords& user, std::span<const TrainingRecord> records,
                            Visit visit) {
  if (records.empty()) return;
  const auto database = store::open_for_reading(user.path);
  const store::Transaction snapshot(*database, store::Access::read);
  Features features;
  for (const TrainingRecord& listed_record : records) {
    const auto record = store::find_record(*database, listed_record.message_digest);
    if (!record || record->label != listed_record.label) continue;
    store::read_features(*database, *record, features);
    visit(*record, features);
  }
}

// Samples at even intervals, because similar mail arrives in bursts.
std::vector<TrainingRecord> sample_records(std::span<const TrainingRecord> records,
                                           std::size_t max_count) {
  std::vector<TrainingRecord> sample;
  const std::size_t sample_size = std::min(max_count, records.size());
  sample.reserve(sample_size);
  for (std::size_t i = 0; i < sample_size; ++i)
    sample.push_back(records[i * records.size() / sample_size]);
  return sample;
}

class Aggregator {
 public:
  Aggregator(const training::StoreOptions& site_options, pipeline::Observer& observer)
      : site_options_(site_options), observer_(observer) {
    site_options_.model = training::resolve_training_model(site_options);
    if (const auto database = store::open_if_exists(site_options.path)) {
      max_messages_ = static_cast<std::size_t>(site_options.max_messages.value_or(
          training::get_message_limit(store::read_state(*database))));
      store::for_each_record(*database, [&](const TrainingRecord& record) {
        site_digests_[record.label].insert(record.message_digest);
      });
    }
  }

  AggregationReport run(const std::string& users_directory) && {
    for (std::string& key : list_user_keys(users_directory))
      add_user(users_directory, std::move(key));
    for (const Label label : kLabels) apply_user_quota(label);
    exclude_outlier_users();
    return update_site_store();
  }

 private:
  void add_user(const std::string& users_directory, std::string key) {
    UserRecords user{.path = get_user_store_path(users_directory, key)};
    user.key = std::move(key);
    try {
      const auto database = store::open_if_exists(user.path);
      if (!database) return;
      training::require_matching_model(site_options_, store::read_state(*database).model);
      for (const TrainingRecord& record : store::read_all_records(*database))
        user.records[record.label].push_back(record);
    } catch (const Error& error) {
      has_unreadable_store_ = true;
      return observer_.on_file_error(error);
    }
    for (const Label label : kLabels) {
      std::ranges::sort(user.records[label], std::greater{}, [](const TrainingRecord& record) {
        return std::pair(training::get_message_time(record), record.message_digest);
      });
      user.records[label].resize(std::min(user.records[label].size(), max_messages_ / 2));
    }
    if (!user.records.ham.empty() || !user.records.spam.empty()) users_.push_back(std::move(user));
  }

  void apply_user_quota(Label label) {
    std::vector<std::size_t> record_counts;
    for (const UserRecords& user : users_) {
      if (!user.records[label].empty()) record_counts.push_back(user.records[label].size());
    }
    if (record_counts.empty()) return;
    std::ranges::sort(record_counts);
    const std::size_t median_count = record_counts[(record_counts.size() - 1) / 2];
    const std::size_t quota = std::min(std::max(2 * median_count, kMinUserQuota),
                                       max_messages_ / 2 / record_counts.size() + 1);
    for (UserRecords& user : users_)
      user.records[label].resize(std::min(user.records[label].size(), quota));
  }

  // An outlier also raises the other users' disagreement rates, so the worst are excluded first and
  // the remainder validated again. Stops before half of the users would be excluded: such
  // disagreement reflects different mail, not mislabelling.
  void exclude_outlier_users() {
    for (std::size_t excluded_count = 0;;) {
      cross_validate_users();
      double max_disagreement_rate = 0;
      for (const UserRecords& user : users_)
        max_disagreement_rate = std::max(max_disagreement_rate, user.disagreement_rate);
      const auto is_outlier = [&](const UserRecords& user) {
        return user.disagreement_rate >
               std::max(kMaxDisagreementRate, max_disagreement_rate * 0.75);
      };
      const auto outlier_count =
          static_cast<std::size_t>(std::ranges::count_if(users_, is_outlier));
      if (outlier_count == 0 || excluded_count + outlier_count >= users_.size() - outlier_count)
        return;
      excluded_count += outlier_count;
      for (const UserRecords& user : users_) {
        if (!is_outlier(user)) continue;
        outlier_user_keys_.push_back(user.key);
        for (const Label label : kLabels) {
          for (const TrainingRecord& record : user.records[label])
            outlier_digests_.insert(record.message_digest);
        }
      }
      std::erase_if(users_, is_outlier);
    }
  }

  // Validates each fold against a temporary store trained on the other folds' records.
  void cross_validate_users() {
    rejected_digests_ = {};
    const std::size_t samples_per_user =
        kTrainingSamplesPerClass / std::max<std::size_t>(users_.size(), 1) + kMinValidationSamples;
    for (std::size_t fold = 0; fold < std::min(kFoldCount, users_.size()); ++fold) {
      pipeline::Observer null_observer;
      training::Trainer fold_trainer({.model = site_options_.model}, store::IfMissing::create,
                                     null_observer);
      for (std::size_t i = 0; i < users_.size(); ++i) {
        if (i % kFoldCount == fold) continue;
        for (const Label label : kLabels) {
          for_each_with_features(
              users_[i], sample_records(users_[i].records[label], samples_per_user),
              [&](const TrainingRecord& record, const Features& features) {
                fold_trainer.learn_message({record.message_digest}, label,
                                           LabelConfidence::unverified, features);
              });
        }
      }
      fold_trainer.compute_pending_weights();
      for (std::size_t i = fold; i < users_.size(); i += kFoldCount)
        validate_user(users_[i], fold_trainer);
    }
  }

  void validate_user(UserRecords& user, training::Trainer& fold_trainer) {
    constexpr std::size_t kValidationSamplesPerClass = 200;
    user.disagreement_rate = 0;
    inference::Classifier classifier = fold_trainer.make_classifier({});
    const auto is_contradicted = [&](const TrainingRecord& record, const Features& features) {
      const Verdict verdict = classifier.classify_features(features).verdict;
      return verdict != Verdict::unsure && verdict != classify::label_to_verdict(record.label);
    };
    for (const Label label : kLabels) {
      const std::vector<TrainingRecord> sample =
          sample_records(user.records[label], kValidationSamplesPerClass);
      double disagreement_count = 0;
      for_each_with_features(user, sample,
                             [&](const TrainingRecord& record, const Features& features) {
                               disagreement_count += is_contradicted(record, features) ? 1 : 0;
                             });
      if (sample.size() >= kMinValidationSamples)
        user.disagreement_rate = std::max(user.disagreement_rate,
                                          disagreement_count / static_cast<double>(sample.size()));
      for_each_with_features(user, find_new_records(user, label),
                             [&](const TrainingRecord& record, const Features& features) {
                               if (is_contradicted(record, features))
                                 rejected_digests_[label].insert(record.message_digest);
                             });
    }
  }

  [[nodiscard]] std::vector<TrainingRecord> find_new_records(const UserRecords& user,
                                                             Label label) const {
    std::vector<TrainingRecord> records;
    std::ranges::copy_if(user.records[label], std::back_inserter(records),
                         [&](const TrainingRecord& record) {
                           return !site_digests_[label].contains(record.message_digest);
                         });
    return records;
  }

  AggregationReport update_site_store() {
    AggregationReport report;
    training::Trainer trainer(site_options_, store::IfMissing::create, observer_);
    const std::vector<std::uint64_t> previous_digests =
        store::read_aggregated_digests(trainer.get_transaction().get_database());
    const auto was_learned_directly = [&](std::uint64_t message_digest) {
      return (site_digests_.ham.contains(message_digest) ||
              site_digests_.spam.contains(message_digest)) &&
             !std::ranges::binary_search(previous_digests, message_digest);
    };
    DigestSet selected_digests;
    // Ham first, so that it takes precedence where users disagree.
    for (const Label label : kLabels) {
      for (UserRecords& user : users_) {
        std::erase_if(user.records[label], [&](const TrainingRecord& record) {
          return rejected_digests_[label].contains(record.message_digest) ||
                 was_learned_directly(record.message_digest) ||
                 !selected_digests.insert(record.message_digest).second;
        });
        for_each_with_features(user, find_new_records(user, label),
                               [&](const TrainingRecord& record, const Features& features) {
                                 report.count_outcome(trainer.learn_message(
                                     {record.message_digest, 0, record.arrival_time}, label,
                                     LabelConfidence::unverified, features));
                               });
      }
    }
    for (const std::uint64_t message_digest : previous_digests) {
      if (has_unreadable_store_ && !outlier_digests_.contains(message_digest))
        selected_digests.insert(message_digest);
      if (!selected_digests.contains(message_digest) &&
          trainer.remove_unverified_record(message_digest))
        ++report.removed_count;
    }
    report.outlier_user_keys = outlier_user_keys_;
    store::write_aggregated_digests(trainer.get_transaction().get_database(),
                                    {selected_digests.begin(), selected_digests.end()});
    report.commit_trainer(trainer);
    return report;
  }

  training::StoreOptions site_options_;
  pipeline::Observer& observer_;
  std::size_t max_messages_ =
      static_cast<std::size_t>(site_options_.max_messages.value_or(training::kDefaultMaxMessages));
  PerClass<DigestSet> site_digests_;
  std::vector<UserRecords> users_;
  std::vector<std::string> outlier_user_keys_;
  DigestSet outlier_digests_;
  PerClass<DigestSet> rejected_digests_;
  bool has_unreadable_store_ = false;
};

}  // namespace

AggregationReport aggregate_user_records(const training::StoreOptions& site_options,
                                         const std::string& users_directory,
                                         pipeline::Observer& observer) {
  return Aggregator(site_options, observer).run(users_directory);
}

}  // namespace chaff::multiuser
