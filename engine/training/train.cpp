#include "engine/training/train.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <format>
#include <utility>

#include "engine/training/feature_spool.hpp"
#include "engine/training/preprocessing.hpp"
#include "engine/training/user_labels.hpp"
#include "mail/message/address.hpp"

namespace chaff::training {
namespace {

// The parsed messages of one command, buffered until the store is locked.
class TrainingBatch {
 public:
  explicit TrainingBatch(pipeline::Observer& observer) : observer_(observer) {}

  void add_message(const pipeline::Job& job, Label label) {
    const auto [latest_entry, is_new] =
        latest_index_by_digest_.try_emplace(job.key.message_digest, entries_.size());
    if (!is_new && entries_[latest_entry->second].label != label) {
      observer_.on_warning(
          std::format("{}: given as both spam and ham; learned as {}, which came last",
                      job.item.name, to_string(label)));
    }
    latest_entry->second = entries_.size();
    entries_.push_back({std::string(job.item.name), job.key, label, spool_.append(job.features),
                        job.correspondence, job.item.is_sent});
    ++message_counts_[label];
    if (job.has_attached_message) ++forwarded_counts_[label];
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  void warn_if_mostly_forwarded() const {
    for (const Label label : {Label::spam, Label::ham}) {
      if (forwarded_counts_[label] * 2 <= message_counts_[label]) continue;
      observer_.on_warning(std::format(
          "{} of {} {} messages have another message attached, as forwarded mail does. To learn "
          "those instead, forget these and train with --attached",
          forwarded_counts_[label], message_counts_[label], to_string(label)));
    }
  }

  TrainReport learn_messages(Trainer& trainer, LabelConfidence confidence) {
    TrainReport report;
    std::size_t processed_count = 0;
    for (const auto& [name, key, label, features_range, correspondence, is_sent] : entries_) {
      const Features& features = spool_.read(features_range);
      report.feature_count += std::ssize(features.ids);
      const LearnOutcome outcome = learn_labeled_message(
          trainer, {key, label, features, correspondence, is_sent}, confidence);
      if (outcome == LearnOutcome::overruled)
        observer_.on_skipped(
            name, "already learned with the opposite verified label; --firm overrides that");
      report.count_outcome(outcome);
      observer_.on_progress("learning", ++processed_count, entries_.size());
    }
    report.commit_trainer(trainer);
    if (confidence == LabelConfidence::verified) return report;
    const auto suspected_digests =
        store::read_suspected_mislabels(trainer.get_transaction().get_database());
    for (const BatchEntry& entry : entries_) {
      const std::uint64_t message_digest = entry.key.message_digest;
      if (std::ranges::binary_search(suspected_digests, message_digest) &&
          &entries_[latest_index_by_digest_.at(message_digest)] == &entry)
        report.suspected_mislabels.push_back({entry.name, entry.label});
    }
    return report;
  }

 private:
  struct BatchEntry {
    std::string name;
    pipeline::MessageKey key;
    Label label;
    FeatureSpool::FileRange features_range;
    mail::Correspondence correspondence;
    bool is_sent;
  };

  pipeline::Observer& observer_;
  FeatureSpool spool_;
  std::deque<BatchEntry> entries_;
  boost::unordered_flat_map<std::uint64_t, std::size_t>
      latest_index_by_digest_;  // Index into `entries_`.
  PerClass<std::size_t> message_counts_;
  PerClass<std::size_t> forwarded_counts_;
};

}  // namespace

void TrainReport::count_outcome(LearnOutcome outcome) {
  if (outcome == LearnOutcome::added) ++added_count;
  if (outcome == LearnOutcome::corrected) ++corrected_count;
  if (outcome == LearnOutcome::known || outcome == LearnOutcome::confirmed) ++known_count;
  if (outcome == LearnOutcome::overruled) ++overruled_count;
}

void TrainReport::commit_trainer(Trainer& trainer) {
  trainer.commit();
  pruned_count = trainer.get_pruned_count();
  retokenized_count = trainer.get_retokenized_count();
  model = trainer.get_transaction().get_model();
  totals = trainer.get_transaction().get_totals();
}

MessageReader make_message_reader(std::span<const pipeline::Source> sources,
                                  InputSelection selection) {
  pipeline::check_sources(sources);
  return [sources, selection](mailbox::Receiver& receiver) {
    AttachedMessageExtractor attachment_extractor(receiver);
    pipeline::read_sources(sources,
                           selection == InputSelection::attached ? attachment_extractor : receiver);
  };
}

TrainReport train_store(const StoreOptions& store_options, const MessageReader& reader,
                        const TrainOptions& options, pipeline::Observer& observer) {
  StoreOptions resolved_options = store_options;
  resolved_options.model = resolve_training_model(store_options);
  TrainingBatch batch(observer);
  pipeline::run_pipeline(
      {reader, [&](pipeline::Job& job) { prepare_for_training(job, resolved_options.model->kind); },
       [&](pipeline::Job& job) {
         batch.add_message(job, job.item.label.value_or(options.label.value_or(Label::ham)));
       }},
      options.thread_count, observer);
  batch.warn_if_mostly_forwarded();
  Trainer trainer(resolved_options, store::IfMissing::create, observer);
  return batch.learn_messages(trainer,
                              options.confidence.value_or(get_default_confidence(batch.size())));
}

ForgetReport forget_messages(const StoreOptions& store_options, const MessageReader& reader,
                             std::optional<Label> required_label, unsigned thread_count,
                             pipeline::Observer& observer) {
  std::vector<std::pair<pipeline::MessageKey, mail::Correspondence>> messages;
  pipeline::run_pipeline(
      {reader, compute_message_key,
       [&](pipeline::Job& job) { messages.emplace_back(job.key, job.correspondence); }},
      thread_count, observer);
  Trainer trainer(store_options, store::IfMissing::fail, observer);
  ForgetReport report;
  for (const auto& [key, correspondence] : messages) {
    const auto record = trainer.find_record(key);
    const bool was_learned = trainer.forget_message(key, required_label);
    if (was_learned) trainer.get_address_book().forget_message(correspondence, record->label);
    ++(was_learned ? report.forgotten_count : report.unknown_count);
  }
  trainer.commit();
  return report;
}

ForgetReport forget_correspondents(const StoreOptions& store_options,
                                   std::span<const std::string> addresses,
                                   pipeline::Observer& observer) {
  Trainer trainer(store_options, store::IfMissing::fail, observer);
  ForgetReport report;
  for (const std::string& address_text : addresses) {
    const std::vector<std::string> parsed_addresses = mail::parse_addresses(address_text);
    if (parsed_addresses.empty() || std::ranges::count(parsed_addresses, "") > 0)
      throw Error(ErrorKind::usage, address_text + ": not a mail address");
    for (const std::string& address : parsed_addresses)
      ++(trainer.get_address_book().forget_address(address) ? report.forgotten_count
                                                            : report.unknown_count);
  }
  trainer.commit();
  return report;
}

}  // namespace chaff::training
