#include "sync/feedback/message_mover.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>

#include "engine/training/preprocessing.hpp"
#include "engine/training/trainer.hpp"
#include "mail/mailbox/directory.hpp"
#include "mail/mailbox/mail_file.hpp"
#include "mail/mailbox/move_file.hpp"
#include "sync/feedback/destination_history.hpp"
#include "sync/feedback/event_recording.hpp"
#include "sync/feedback/filter_markers.hpp"

namespace chaff::feedback {

namespace fs = std::filesystem;

constexpr std::string_view kMovedOutReason = "not moved: it was moved out of Junk";

MessageMover::MessageMover(std::string store_path,
                           const std::map<classify::Verdict, std::string>& destination_paths,
                           std::span<const pipeline::Source> sources,
                           const std::vector<mailbox::RoleSetting>& roles,
                           pipeline::Observer& observer)
    : store_path_(std::move(store_path)), observer_(observer) {
  if (destination_paths.empty()) return;
  for (const auto& [verdict, path] : destination_paths) destinations_.emplace(verdict, path);
  for (const pipeline::Source& source : sources) {
    if (source.type == pipeline::SourceType::table || source.path == "-") {
      throw Error(ErrorKind::usage,
                  source.path + ": only messages stored one per file can be moved");
    }
    if (!mailbox::is_directory(source.path)) continue;
    // The scan itself reports unreadable directories.
    for (const mailbox::MailFolder& folder :
         mailbox::find_maildirs(source.path, [](const Error&) {})) {
      const bool is_excluded =
          get_folder_role(folder, roles) != Label::ham || is_sent_folder(folder);
      if (is_excluded && !folder.name_parts.empty())
        excluded_folders_.insert(fs::canonical(folder.path));
    }
  }
}

void MessageMover::prepare_job(pipeline::Job& job) const {
  if (destinations_.contains(job.result.verdict)) training::compute_message_key(job);
}

void MessageMover::queue_move(const pipeline::Job& job) {
  if (destinations_.empty()) return;
  const std::string name(job.item.name);
  if (!job.item.is_whole_file) {
    const std::string file = name.substr(0, job.item.path_length);
    if (reported_mboxes_.insert(file).second) {
      observer_.on_warning(file + ": an mbox is never rewritten, so its messages are not moved");
    }
  } else if (job.result.reason.empty() && destinations_.contains(job.result.verdict)) {
    pending_moves_.push_back({name, job.result.verdict, job.key.message_digest});
  }
}

// Returns why `file` must not be moved, or an empty string. The user's moves and marks take
// precedence over a verdict.
std::string_view MessageMover::get_skip_reason(const std::string& file) const {
  if (fs::is_symlink(file)) return "not moved: it is a symbolic link";
  if (read_move_time(file)) return kMovedOutReason;
  const std::string maildir = mailbox::find_parent_maildir(file);
  if (maildir.empty()) return {};
  const std::string name = fs::path(file).filename();
  const mailbox::MaildirName parsed_name(name);
  if (std::ranges::any_of(std::string_view("TRF"),
                          [&](char flag) { return parsed_name.has_flag(flag); }))
    return "not moved: it is answered, flagged or marked as deleted";
  return excluded_folders_.contains(fs::canonical(maildir))
             ? "not moved out of Junk, Trash, Drafts, Unsure, Sent or an ignored folder"
             : "";
}

// A message that was in a destination, and is now only outside it, was moved out by the user.
void MessageMover::exclude_unmovable_messages(Mode mode) {
  if (pending_moves_.empty()) return;
  std::vector<std::uint32_t> folder_ids;
  folder_ids.reserve(destinations_.size());
  for (const auto& [verdict, destination] : destinations_) {
    // A deleted folder's history says nothing about the mail that is now elsewhere.
    if (fs::exists(destination.get_path()))
      folder_ids.push_back(compute_folder_id(destination.get_path()));
  }
  auto departed_digests = read_folder_history(*store::open_for_reading(store_path_), folder_ids);
  std::vector<PendingMove> newly_seen_messages;
  std::vector<std::uint64_t> present_digests;
  std::erase_if(pending_moves_, [&](const PendingMove& pending_move) {
    for (const auto& [verdict, destination] : destinations_) {
      if ((verdict != pending_move.verdict && verdict != classify::Verdict::spam) ||
          !destination.contains_file(pending_move.file))
        continue;
      if (!departed_digests.contains(pending_move.message_digest))
        newly_seen_messages.push_back({pending_move.file, verdict, pending_move.message_digest});
      if (!mailbox::MaildirName(fs::path(pending_move.file).filename().native()).has_flag('T'))
        present_digests.push_back(pending_move.message_digest);
      return true;
    }
    return false;
  });
  for (const std::uint64_t message_digest : present_digests) departed_digests.erase(message_digest);
  if (mode == Mode::move) record_moves(store::EventKind::seen_in_destination, newly_seen_messages);
  std::erase_if(pending_moves_, [&](const PendingMove& pending_move) {
    try {
      std::string_view skip_reason = get_skip_reason(pending_move.file);
      const bool is_in_destination = std::ranges::any_of(destinations_, [&](const auto& entry) {
        return entry.second.contains_file(pending_move.file);
      });

      if (!is_in_destination && departed_digests.contains(pending_move.message_digest) &&
          !mailbox::is_unfinished_move(
              pending_move.file,
              destinations_.at(pending_move.verdict).make_target_path(pending_move.file)))
        skip_reason = kMovedOutReason;
      if (!skip_reason.empty()) observer_.on_skipped(pending_move.file, skip_reason);
      return !skip_reason.empty();
    } catch (const Error& error) {
      observer_.on_file_error(error);
      return true;
    }
  });
}

void MessageMover::execute_moves(
    Mode mode, const std::function<void(const std::string&, const std::string&)>& on_moved) {
  exclude_unmovable_messages(mode);
  if (mode == Mode::move) record_moves(store::EventKind::move_started, pending_moves_);
  std::vector<PendingMove> completed_moves;
  for (const PendingMove& pending_move : pending_moves_) {
    mailbox::Destination& destination = destinations_.at(pending_move.verdict);
    std::optional<std::string> target_path;
    try {
      target_path = mode == Mode::move ? destination.move_message(pending_move.file)
                                       : destination.make_target_path(pending_move.file);
      if (!target_path) observer_.on_skipped(pending_move.file, mailbox::kMovedConcurrentlyReason);
    } catch (const Error& error) {
      observer_.on_file_error(error);
    }
    if (!target_path) continue;
    if (mode == Mode::move) mark_as_moved(*target_path, pending_move.verdict);
    completed_moves.push_back(pending_move);
    on_moved(pending_move.file, *target_path);
  }
  if (mode == Mode::move) record_moves(store::EventKind::move_completed, completed_moves);
}

void MessageMover::record_moves(store::EventKind kind, std::span<const PendingMove> moves) const {
  if (moves.empty()) return;
  std::map<classify::Verdict, std::uint32_t> folder_ids;
  for (const auto& [verdict, destination] : destinations_)
    folder_ids[verdict] = compute_folder_id(destination.get_path());
  try {
    training::Trainer trainer({store_path_}, store::IfMissing::fail, observer_);
    for (const PendingMove& pending_move : moves) {
      const std::string maildir = mailbox::find_parent_maildir(pending_move.file);
      const std::uint32_t source_folder_id = compute_folder_id(
          maildir.empty() ? fs::absolute(pending_move.file).parent_path().native() : maildir);
      record_move(trainer, kind, pending_move.verdict,
                  {pending_move.message_digest, start_time_, folder_ids[pending_move.verdict],
                   source_folder_id});
    }
    store::expire_events(trainer.get_transaction().get_database(), start_time_);
    trainer.commit();
  } catch (const Error& error) {
    // A user with read-only access to the store cannot sync into it, so the events are not needed.
    if (error.get_kind() != ErrorKind::permission_denied) throw;
  }
}

}  // namespace chaff::feedback
