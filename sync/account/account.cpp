#include "sync/account/account.hpp"

#include <sys/file.h>

#include <format>

#include "base/common/hash.hpp"
#include "sync/account/message_mover.hpp"
#include "sync/imap/errors.hpp"

namespace chaff::account {
namespace {

// The first batch is small, so that little work is lost if the process is killed. The size then
// quadruples with each batch, up to a maximum that bounds memory use.
constexpr std::size_t kInitialBatchSize = 500;
constexpr std::size_t kMaxBatchSize = 8000;

}  // namespace

Account::Account(AccountOptions options, Listener& listener)
    : options_(std::move(options)), listener_(listener), downloader_(listener) {
  if (options_.pass_options.dry_run) return;
  // Exclusive lock: two processes that copy the same spam would create a duplicate in Junk.
  const std::string lock_path =
      std::format("{}-imap-{:08x}.lock", options_.store.path,
                  static_cast<std::uint32_t>(compute_stable_hash(options_.name)));
  store::create_private_file(lock_path);
  lock_.emplace(lock_path, O_RDONLY);
  if (::flock(lock_->get_descriptor(), LOCK_EX | LOCK_NB) != 0)
    throw Error(ErrorKind::temporary,
                options_.name + ": another chaff-imap is already filtering it");
}

// Loads `state_` on first use. Returns the maximum number of messages in the store.
std::int64_t Account::load_state_and_limit() {
  const auto database = store::open_if_exists(options_.store.path);
  if (!database) {
    state_.emplace();
    return options_.store.max_messages.value_or(training::kDefaultMaxMessages);
  }
  const store::Transaction snapshot(*database, store::Access::read);
  if (!state_) state_ = store::read_imap_state(*database, options_.name);
  return options_.store.max_messages.value_or(
      training::get_message_limit(store::read_state(*database)));
}

FolderList Account::list_folders(imap::Client& client) {
  FolderList folders = assign_folder_roles(options_.name, client.list_folders(), options_.roles);
  for (const std::string& name : folders.unknown_names)
    listener_.on_warning(std::format("{}: has no folder \"{}\"", options_.name, name));
  if (folders.find_junk() == nullptr)
    listener_.on_warning(
        "there is no Junk folder, so nothing is moved; create one, or name one with --spam-folder");
  inbox_id_ = folders.get_inbox().id;
  return folders;
}

// Returns whether more messages may remain to be processed.
bool Account::process_batch(SyncContext& context, CycleProgress& progress) {
  const std::size_t previous_classified_count = progress.classified_keys.size();
  const BatchResult result = sync_batch(context, progress);
  progress.batch_size = std::min(progress.batch_size * 4, kMaxBatchSize);
  if (!state_->is_first_run_complete) {
    state_->is_first_run_complete = result.is_complete && !result.has_read_any;
    return result.has_read_any;
  }
  if (!result.new_messages.empty()) filter_new_messages(context, result.new_messages);
  for (const auto& [folder_id, uid] : result.first_unclassified_uids)
    state_->folders.at(folder_id).first_unclassified_uid = uid;
  if (progress.classified_keys.size() > previous_classified_count) context.save_state();
  return result.has_read_any && !options_.pass_options.dry_run;
}

SyncCycleReport Account::run_sync_cycle(imap::Client& client, ScanDepth scan_depth) {
  const std::int64_t max_messages = load_state_and_limit();
  const bool is_dry_run = options_.pass_options.dry_run;
  const bool is_first_run = !state_->is_first_run_complete;
  SyncContext context{options_, listener_, client, downloader_, *state_, list_folders(client)};
  CycleProgress progress{scan_depth,
                         is_dry_run ? std::numeric_limits<std::size_t>::max() : kInitialBatchSize};
  finish_interrupted_moves(context);
  std::int64_t start_time = std::time(nullptr);
  bool has_changed =
      refresh_folder_state(client, context.folders, *state_, scan_depth, max_messages, listener_);
  if (is_first_run || is_dry_run) listener_.on_folders_refreshed(context.folders, *state_);
  if (is_first_run) {
    if (state_->last_pass_time == 0) state_->last_pass_time = start_time;
    if (is_dry_run) return {{}, true};
    context.save_state();
  }
  // A message that left one folder before it was fetched may have entered another just after that
  // folder was refreshed.
  bool needs_refresh = std::ranges::any_of(
      state_->folders, [](auto& entry) { return entry.second.unseen_departure_count > 0; });
  while (process_batch(context, progress) || needs_refresh) {
    needs_refresh = false;
    if (is_first_run) continue;
    start_time = std::time(nullptr);
    has_changed |= refresh_folder_state(client, context.folders, *state_, ScanDepth::incremental,
                                        max_messages, listener_);
  }
  downloader_.clear_cache();
  if (!is_first_run) {
    state_->last_pass_time = start_time;
    for (auto& [folder_id, folder_state] : state_->folders) folder_state.unseen_departure_count = 0;
  }
  if (has_changed) spurious_wakeup_count_ = 0;
  if (has_changed || is_first_run) context.save_state();
  return {std::move(progress.report), is_first_run};
}

ScanDepth Account::wait_for_inbox_change(imap::Client& client, std::chrono::seconds timeout) {
  // Backs off, because some servers send spurious change notifications or report counts that never
  // stabilize.
  constexpr int kMaxUndelayedWakeups = 3;
  if (spurious_wakeup_count_ > kMaxUndelayedWakeups)
    client.sleep_for(
        std::min(timeout, std::chrono::seconds(spurious_wakeup_count_ - kMaxUndelayedWakeups)));
  ++spurious_wakeup_count_;
  // Checks the status first: IDLE does not report messages that arrived during the cycle.
  const imap::FolderStatus status = client.open_folder("INBOX");
  const auto inbox_state = state_->folders.find(inbox_id_);
  if (inbox_state != state_->folders.end() &&
      (!is_unchanged(inbox_state->second, status) ||
       inbox_state->second.first_unclassified_uid < get_end_uid(inbox_state->second)))
    return ScanDepth::incremental;
  const auto start_time = std::chrono::system_clock::now();
  const auto change = client.wait_for_change(timeout);
  if (std::chrono::system_clock::now() - start_time >= timeout) spurious_wakeup_count_ = 0;
  return change == imap::Client::FolderChange::flags ? ScanDepth::full : ScanDepth::incremental;
}

}  // namespace chaff::account
