#include "sync/account/batch.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <deque>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "sync/account/new_messages.hpp"
#include "sync/imap/errors.hpp"

namespace chaff::account {
namespace {

using imap::Uid;
using store::ImapFolder;
using store::ImapMessage;
using store::MoveStage;

struct Candidate {
  const Folder* folder;
  ImapMessage message;
  bool is_unclassified;
  /// Index among the folder's candidates, newest first.
  std::uint32_t recency_rank;
};

std::vector<feedback::ListedFolder> list_folder_ids(const FolderList& folders) {
  return folders.all | std::views::transform([](const Folder& folder) {
           return feedback::ListedFolder{folder.id};
         }) |
         std::ranges::to<std::vector>();
}

class SyncBatch {
 public:
  SyncBatch(SyncContext& context, CycleProgress& progress)
      : context_(context),
        state_(context.state),
        progress_(progress),
        pass_(context.options.store, "imap " + context.options.name,
              list_folder_ids(context.folders), context.options.pass_options, context.listener) {}

  BatchResult run() && {
    for (const Folder& folder : context_.folders.all) collect_candidates(folder);
    select_batch_candidates();
    std::exception_ptr interruption;
    try {
      process_candidates();
    } catch (const imap::ConnectionError&) {
      interruption = std::current_exception();
    } catch (const imap::CancelledError&) {
      interruption = std::current_exception();
    }
    if (interruption || !result_.is_complete) pass_.mark_partial();
    const auto report = pass_.commit();
    if (interruption) std::rethrow_exception(interruption);
    if (!report)
      throw imap::ConnectionError("the store was modified concurrently, for example by a restore");
    accumulate_report(progress_.report, *report);
    std::erase_if(result_.new_messages, [this](const NewMessage& new_message) {
      return abandon_move_if_copied(new_message);
    });
    return std::move(result_);
  }

 private:
  struct PendingDownload {
    const Candidate* candidate;
    std::int64_t arrival_time;
  };

  static void accumulate_report(feedback::SyncPassReport& total,
                                feedback::SyncPassReport batch_report) {
    batch_report.added_count += total.added_count;
    batch_report.corrected_count += total.corrected_count;
    batch_report.known_count += total.known_count;
    batch_report.overruled_count += total.overruled_count;
    batch_report.retokenized_count += total.retokenized_count;
    batch_report.pruned_count += total.pruned_count;
    total = std::move(batch_report);
  }

  ImapFolder& get_folder_state(const Folder& folder) { return state_.folders.at(folder.id); }

  feedback::ListedMessage make_listing(const Folder& folder, ImapMessage message) {
    std::optional<Label> keyword_label;
    const bool has_junk = message.has_flag(ImapMessage::junk);
    const bool has_not_junk = message.has_flag(ImapMessage::not_junk);
    if (has_junk != has_not_junk) keyword_label = has_junk ? Label::spam : Label::ham;
    return {make_message_key(folder, get_folder_state(folder).uid_validity, message.uid),
            folder.id,
            folder.role,
            {keyword_label, message.has_flag(ImapMessage::moved_by_client_filter),
             has_junk && has_not_junk},
            message.has_flag(ImapMessage::deleted),
            message.has_flag(ImapMessage::seen),
            message.has_flag(ImapMessage::answered_or_flagged),
            folder.is_sent,
            folder.is_inbox};
  }

  std::optional<MoveStage> find_move_stage(const Folder& folder, Uid uid) {
    const auto move_entry = get_folder_state(folder).moves.find(uid);
    return move_entry == get_folder_state(folder).moves.end() ? std::nullopt
                                                              : std::optional(move_entry->second);
  }

  void collect_candidates(const Folder& folder) {
    if (!state_.folders.contains(folder.id)) return;
    const ImapFolder& folder_state = get_folder_state(folder);
    const bool is_filtered = context_.is_filtered(folder);
    if (!folder.is_inaccessible)
      result_.first_unclassified_uids[folder.id] = get_end_uid(folder_state);
    std::uint32_t recency_rank = 0;
    for (auto iterator = folder_state.messages.rbegin();
         iterator != folder_state.messages.rend() && iterator->uid >= folder_state.min_training_uid;
         ++iterator) {
      const feedback::ListedMessage listing = make_listing(folder, *iterator);
      const bool needs_content = pass_.add_listed_message(listing);
      const bool is_retry = find_move_stage(folder, iterator->uid).value_or(MoveStage::abandoned) !=
                            MoveStage::abandoned;
      const bool is_unclassified =
          is_filtered && (is_retry || iterator->uid >= folder_state.first_unclassified_uid);
      const bool should_defer =
          is_unclassified &&
          (!state_.is_first_run_complete || progress_.classified_keys.contains(listing.key) ||
           (is_retry && progress_.scan_depth == ScanDepth::incremental));
      if ((needs_content || is_unclassified) && !should_defer && !folder.is_inaccessible &&
          !progress_.synced_keys.contains(listing.key) &&
          !context_.downloader.should_skip_message(listing.key, folder, iterator->uid))
        candidates_.push_back({&folder, *iterator, is_unclassified, recency_rank++});
    }
  }

  // Selects unclassified mail first, by UID, then the newest messages of every folder, so that both
  // classes are learned early.
  void select_batch_candidates() {
    total_count_ = progress_.synced_keys.size() + candidates_.size();
    std::ranges::stable_sort(candidates_, {}, [this](const Candidate& candidate) {
      // When all mail is read again, Junk must precede Sent, which may restore a correspondent.
      const bool can_wait = !candidate.is_unclassified && state_.is_first_run_complete &&
                            candidate.folder->role != Label::spam;
      return std::tuple(!candidate.is_unclassified, can_wait,
                        candidate.is_unclassified ? candidate.message.uid : candidate.recency_rank);
    });
    result_.is_complete = candidates_.size() <= progress_.batch_size;
    for (; candidates_.size() > progress_.batch_size; candidates_.pop_back()) {
      const Candidate& deferred = candidates_.back();
      if (deferred.is_unclassified &&
          deferred.message.uid >= get_folder_state(*deferred.folder).first_unclassified_uid)
        result_.first_unclassified_uids[deferred.folder->id] = deferred.message.uid;
    }
    result_.has_read_any = !candidates_.empty();
    // Processes ham first, so that it takes precedence over a duplicate in Junk.
    std::ranges::sort(candidates_, {}, [](const Candidate& candidate) {
      return std::tuple(candidate.folder->role == Label::spam, candidate.folder,
                        candidate.message.uid);
    });
  }

  void download_folder_candidates(std::span<const Candidate> folder_candidates,
                                  mailbox::Receiver& receiver) {
    const Folder& folder = *folder_candidates.front().folder;
    const auto get_uid = [](const Candidate& candidate) { return candidate.message.uid; };
    std::vector<Uid> uids(folder_candidates.size());
    std::ranges::transform(folder_candidates, uids.begin(), get_uid);
    const auto first_unclassified =
        std::ranges::find_if(folder_candidates, &Candidate::is_unclassified);
    std::set<Uid> missing_uids(uids.begin(), uids.end());
    context_.downloader.fetch_messages(
        context_.client, folder, get_folder_state(folder).uid_validity, uids,
        first_unclassified == folder_candidates.end() ? get_end_uid(get_folder_state(folder))
                                                      : get_uid(*first_unclassified),
        [&](const DownloadedMessage& message) {
          missing_uids.erase(message.uid);
          pending_downloads_.push_back(
              {&*std::ranges::lower_bound(folder_candidates, message.uid, {}, get_uid),
               message.arrival_time > 0 ? message.arrival_time : std::time(nullptr)});
          receiver.on_item({.name = format_message_name(folder, message.uid),
                            .bytes = message.bytes,
                            .is_sent = folder.is_sent});
        });
    get_folder_state(folder).unseen_departure_count +=
        static_cast<std::uint32_t>(missing_uids.size());
    for (const Candidate& candidate : folder_candidates) {
      if (candidate.is_unclassified && missing_uids.contains(get_uid(candidate)))
        get_folder_state(folder).moves.emplace(get_uid(candidate), MoveStage::fetch_failed);
    }
  }

  void process_candidates() {
    const auto read_messages = [this](mailbox::Receiver& receiver) {
      for (auto first = candidates_.begin(); first != candidates_.end();) {
        const auto last = std::find_if(first, candidates_.end(), [&](const Candidate& candidate) {
          return candidate.folder != first->folder;
        });
        download_folder_candidates({std::exchange(first, last), last}, receiver);
      }
    };
    const auto finish_job = [this](pipeline::Job& job) {
      process_message(*pending_downloads_.front().candidate,
                      pending_downloads_.front().arrival_time, job);
      pending_downloads_.pop_front();
      context_.listener.on_download_progress(progress_.synced_keys.size(), total_count_);
    };
    pipeline::run_pipeline(
        {read_messages, [this](pipeline::Job& job) { pass_.prepare_job(job); }, finish_job},
        context_.options.job_count, context_.listener);
  }

  void process_message(const Candidate& candidate, std::int64_t arrival_time,
                       const pipeline::Job& job) {
    const auto& [folder, message, is_unclassified, recency_rank] = candidate;
    const feedback::ListedMessage listing = make_listing(*folder, message);
    const Label folder_label = folder->is_junk ? Label::spam : Label::ham;
    if (find_move_stage(*folder, message.uid) == MoveStage::fetch_failed)
      get_folder_state(*folder).moves.erase(message.uid);
    const auto stage = find_move_stage(*folder, message.uid);
    const feedback::MessageHistory history = pass_.get_history(job.key.message_digest);
    if (is_unclassified &&
        (stage || (!has_flag_preventing_move(message, folder_label) &&
                   is_possibly_new(history, folder_label, arrival_time, state_.last_pass_time)))) {
      progress_.classified_keys.insert(listing.key);
      if (folder->is_inbox) pass_.add_delivered_message(job);
      return result_.new_messages.push_back(
          {folder, message, job.key.message_digest, arrival_time});
    }
    progress_.synced_keys.insert(listing.key);
    if (listing.is_deleted || (!listing.role && !listing.keywords.label)) return;
    // IMAP has no move timestamp: only that the move happened after the last cycle is known.
    const bool is_preexisting = message.uid < get_folder_state(*folder).first_watched_uid;
    const bool is_unmodified = is_preexisting || stage || arrival_time > state_.last_pass_time;
    const bool is_initial_import = is_preexisting && history.is_empty();
    // Unlike a move by the user, a delivery to Junk by the provider is unread and leaves no UID gap
    // in the inbox.
    const auto inbox_state = state_.folders.find(context_.folders.get_inbox().id);
    const bool was_moved_to_junk_unseen =
        listing.role == Label::spam && listing.is_read && !is_preexisting &&
        inbox_state != state_.folders.end() &&
        inbox_state->second.unseen_departure_count > inferred_move_count_;
    if (was_moved_to_junk_unseen && history.is_empty()) ++inferred_move_count_;
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    pass_.add_opened_message(
        listing,
        {.arrival_time = arrival_time,
         .change_time = is_initial_import ? arrival_time * store::kMicrosecondsPerSecond
                                          : now / std::chrono::microseconds(1),
         .modification = is_unmodified ? feedback::ModificationState::none
                                       : feedback::ModificationState::modified,
         .is_unmodified = is_unmodified,
         .is_redelivered = is_redelivered(history, arrival_time),
         .was_moved_before_sync = was_moved_to_junk_unseen},
        job);
  }

  // An interrupted move may have left a copy in the destination. Copying again would create a
  // third, and the copy may be a second delivery, so the original is kept too. Returns whether the
  // move was abandoned.
  bool abandon_move_if_copied(const NewMessage& new_message) {
    const auto stage = find_move_stage(*new_message.folder, new_message.message.uid);
    const Label destination = new_message.folder->is_junk ? Label::ham : Label::spam;
    if (!stage || (stage == MoveStage::started &&
                   !pass_.get_history(new_message.message_digest).has_copy_with_role[destination]))
      return false;
    get_folder_state(*new_message.folder).moves[new_message.message.uid] = MoveStage::abandoned;
    return true;
  }

  SyncContext& context_;
  store::ImapState& state_;
  CycleProgress& progress_;
  feedback::SyncPass pass_;
  std::vector<Candidate> candidates_;
  std::size_t total_count_ = 0;
  std::size_t inferred_move_count_ = 0;  // Each explains one unseen departure from the inbox.
  std::deque<PendingDownload> pending_downloads_;  // Downloaded, and still in the pipeline.
  BatchResult result_;
};

}  // namespace

BatchResult sync_batch(SyncContext& context, CycleProgress& progress) {
  return SyncBatch(context, progress).run();
}

}  // namespace chaff::account
