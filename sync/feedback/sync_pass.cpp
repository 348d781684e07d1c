#include "sync/feedback/sync_pass.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/training/preprocessing.hpp"
#include "tokenizer/tokenizer.hpp"

namespace chaff::feedback {

using store::SyncEntry;
using store::TrainingDelay;

SyncPass::SyncPass(const training::StoreOptions& store_options, std::string mailbox_name,
                   std::span<const ListedFolder> folders, const SyncPassOptions& options,
                   pipeline::Observer& observer)
    : store_options_(store_options),
      mailbox_name_(std::move(mailbox_name)),
      options_(options),
      observer_(observer),
      history_(folders) {
  next_state_.folder_ids.assign_range(folders | std::views::transform(&ListedFolder::id));
  if (options.dry_run && !store::path_exists(store_options.path)) store_options_.path.clear();
  store_options_.model = training::resolve_training_model(store_options_);
  const auto database = store::open_if_exists(store_options_.path);
  if (!database) return;
  const store::Transaction snapshot(*database, store::Access::read);
  store_state_ = store::read_state(*database);
  history_.load_state(*database, mailbox_name_);
  history_.load_events(*database);
  is_replaced_.resize(history_.get_state().entries.size());
  next_state_.entries.reserve(is_replaced_.size());
}

bool SyncPass::add_listed_message(const ListedMessage& listing) {
  if (listing.is_deleted || (!listing.role && !listing.keywords.label)) return false;
  const auto index = history_.find_index(listing.key);
  // A file that a server moves from "new" to "cur" can be listed in both.
  if (index && is_replaced_[*index]) return false;
  const SyncEntry* previous = index ? &history_.get_state().entries[*index] : nullptr;
  if (index) history_.mark_present(*index);
  if (listing.role ? previous == nullptr || needs_reopening(*previous, listing)
                   : previous != nullptr &&
                         has_user_changed_keyword(*previous, listing.get_keyword(previous)))
    return true;
  // In a folder with no role, only a later change of the keyword can give a label.
  next_state_.entries.push_back(listing.role ? *previous
                                             : SyncEntry{.key = listing.key,
                                                         .folder_id = listing.folder_id,
                                                         .keyword = listing.get_keyword(previous)});
  if (!listing.role && (previous == nullptr || *previous != next_state_.entries.back()))
    has_keyword_changes_ = true;
  if (index) is_replaced_[*index] = true;
  return false;
}

bool SyncPass::needs_reopening(const SyncEntry& entry, const ListedMessage& listing) const {
  const bool has_grace_ended =
      entry.is_in_grace_period() &&
      observations_.start_time - entry.arrival_time >= options_.grace_period.count();
  const bool was_read =
      listing.is_read && (entry.training_delay == TrainingDelay::until_read_or_grace_ends ||
                          entry.training_delay == TrainingDelay::until_read);
  const FilterMove* move = history_.find_filter_move(entry.message_digest, entry.folder_id);
  return has_grace_ended || was_read || entry.keyword != listing.get_keyword(&entry) ||
         entry.is_answered_or_flagged != listing.has_ham_flag() ||
         entry.folder_label != listing.role || entry.tokenizer_version != tokenizer::kVersion ||
         options_.reread || (move != nullptr && move->is_complete);
}

void SyncPass::prepare_job(pipeline::Job& job) const {
  training::prepare_for_training(job, store_options_.model->kind);
}

void SyncPass::add_opened_message(const ListedMessage& listing, const MessageDetails& details,
                                  const pipeline::Job& job) {
  OpenedMessage message{std::string(job.item.name),
                        listing,
                        details,
                        job.key,
                        observations_.spool.append(job.features),
                        parse_recorded_verdict(job.item.bytes),
                        job.correspondence};

  if (message.key.arrival_time == 0 || details.arrival_time < message.key.arrival_time)
    message.key.arrival_time = details.arrival_time;
  if (listing.role) opened_digests_by_role_[*listing.role].insert(job.key.message_digest);
  if (const auto index = history_.find_index(listing.key)) is_replaced_[*index] = true;
  observations_.messages.push_back(std::move(message));
}

void SyncPass::add_delivered_message(const pipeline::Job& job) {
  if (job.correspondence.reported_state == mail::AuthenticationState::passed &&
      job.correspondence.sender != 0)
    ++observations_.accepted_counts[job.correspondence.sender];
}

MessageHistory SyncPass::get_history(std::uint64_t message_digest) {
  const std::int64_t now = observations_.start_time;
  if (!histories_) {
    histories_.emplace();
    for (const auto& [index, entry] : std::views::enumerate(history_.get_state().entries)) {
      if (!entry.folder_label) continue;
      MessageHistory& history = (*histories_)[entry.message_digest];
      const bool is_present = history_.is_present(static_cast<std::size_t>(index));
      history.has_copy_with_role[*entry.folder_label] |= is_present;
      if (!is_present)
        history.last_move_time =
            std::max(history.last_move_time, entry.missing_since != 0 ? entry.missing_since : now);
    }
  }
  const auto known_history = histories_->find(message_digest);
  MessageHistory history =
      known_history != histories_->end() ? known_history->second : MessageHistory{};
  for (const Label label : {Label::spam, Label::ham})
    history.has_copy_with_role[label] |= opened_digests_by_role_[label].contains(message_digest);
  if (history_.find_filter_move(message_digest, 0) != nullptr) history.last_move_time = now;
  return history;
}

bool SyncPass::has_changes() const {
  const auto is_junk_from_accepted_sender = [this](const SyncEntry& entry) {
    return entry.folder_label == Label::spam &&
           observations_.accepted_counts.contains(entry.sender);
  };
  return !observations_.messages.empty() || has_keyword_changes_ ||
         next_state_.folder_ids != history_.get_state().folder_ids ||
         next_state_.entries.size() != history_.get_key_count() ||
         (!observations_.accepted_counts.empty() &&
          std::ranges::any_of(history_.get_state().entries, is_junk_from_accepted_sender));
}

std::optional<SyncPassReport> SyncPass::commit() {
  SyncPassReport report;
  std::optional<training::Trainer> trainer;
  if (has_changes()) {
    store::Database& database = trainer.emplace(store_options_, store::IfMissing::create, observer_)
                                    .get_transaction()
                                    .get_database();
    if (store::read_sync_state(database, mailbox_name_) != history_.get_state())
      return std::nullopt;
    history_.load_events(database);
    retain_unlisted_entries();
    report = FeedbackLearner(*trainer, history_, observations_, options_, observer_)
                 .learn_messages(next_state_.entries);
    // Keeps the old folder list, so that the next pass also detects a folder rename.
    if (is_partial_) next_state_.folder_ids = history_.get_state().folder_ids;
    store::write_sync_state(database, mailbox_name_, next_state_);
    store::expire_events(database, observations_.start_time);
  }
  report.model = store_state_.model;
  report.totals = store_state_.totals;
  if (trainer && !options_.dry_run) report.commit_trainer(*trainer);
  report.waiting_count = next_state_.count_pending();
  return report;
}

boost::unordered_flat_map<std::uint64_t, Label> SyncPass::find_suspected_mislabels() const {
  boost::unordered_flat_map<std::uint64_t, Label> labels_by_key;
  const auto database = store::open_if_exists(store_options_.path);
  const auto suspected_digests =
      database ? store::read_suspected_mislabels(*database) : std::vector<std::uint64_t>{};
  for (const SyncEntry& entry : next_state_.entries) {
    if (entry.missing_since != 0 ||
        !std::ranges::binary_search(suspected_digests, entry.message_digest))
      continue;
    const auto record = store::find_record(*database, entry.message_digest);
    if (record && record->label == entry.folder_label)
      labels_by_key.emplace(entry.key, record->label);
  }
  return labels_by_key;
}

// Adds the previous entries of the messages that are absent, or that could not be opened.
void SyncPass::retain_unlisted_entries() {
  const std::int64_t now = observations_.start_time;
  std::vector<SyncEntry> absent_entries;
  for (std::size_t i = 0; i < is_replaced_.size(); ++i) {
    if (is_replaced_[i]) continue;
    SyncEntry entry = history_.get_state().entries[i];
    if (history_.is_present(i)) next_state_.entries.push_back(entry);
    if (entry.missing_since == 0) entry.missing_since = now;
    if (!history_.is_present(i) && entry.folder_label &&
        now - entry.missing_since < std::chrono::seconds(kAbsentEntryRetention).count())
      absent_entries.push_back(entry);
  }
  if (absent_entries.empty()) return;
  boost::unordered_flat_set<std::uint64_t> present_digests;
  for (const SyncEntry& entry : next_state_.entries)
    present_digests.insert(history_.get_scoped_digest(entry.message_digest, entry.folder_id));
  for (const OpenedMessage& message : observations_.messages) {
    if (message.listing.role)
      present_digests.insert(
          history_.get_scoped_digest(message.key.message_digest, message.listing.folder_id));
  }
  std::ranges::copy_if(absent_entries, std::back_inserter(next_state_.entries),
                       [&](const SyncEntry& entry) {
                         return !present_digests.contains(
                             history_.get_scoped_digest(entry.message_digest, entry.folder_id));
                       });
}

}  // namespace chaff::feedback
