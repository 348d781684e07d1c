#include "sync/account/message_mover.hpp"

#include <ctime>
#include <format>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sync/account/new_messages.hpp"
#include "sync/feedback/event_recording.hpp"
#include "sync/imap/errors.hpp"

namespace chaff::account {
namespace {

using imap::Uid;
using store::EventKind;
using store::MoveStage;

// Classifies and moves the new messages of one source folder.
class MessageMover {
 public:
  MessageMover(SyncContext& context, const Folder& source, const Folder& destination)
      : context_(context),
        source_(source),
        destination_(destination),
        source_state_(context.state.folders.at(source.id)),
        folder_label_(source.is_junk ? Label::spam : Label::ham) {}

  void run(std::span<const NewMessage> new_messages) && {
    std::map<Uid, const NewMessage*> source_messages;
    for (const NewMessage& new_message : new_messages) {
      if (new_message.folder == &source_) source_messages[new_message.message.uid] = &new_message;
    }
    if (source_messages.empty()) return;
    plan_moves(source_messages);
    exclude_possible_user_moves();
    for (const auto& [uid, new_message] : source_messages) {
      if (!planned_moves_.contains(uid)) source_state_.moves.erase(uid);
    }
    std::vector<Uid> uids;
    for (const auto& [uid, plan] : planned_moves_) {
      uids.push_back(uid);
      if (uids.size() == imap::kMaxUidsPerCommand) execute_moves(std::exchange(uids, {}));
    }
    if (!uids.empty()) execute_moves(uids);
  }

 private:
  struct PlannedMove {
    const NewMessage* new_message;
    MessageMove move;
  };

  void plan_moves(const std::map<Uid, const NewMessage*>& source_messages) {
    const AccountOptions& options = context_.options;
    std::vector<Uid> uids;
    for (const auto& [uid, new_message] : source_messages) {
      if (!has_flag_preventing_move(new_message->message, folder_label_)) uids.push_back(uid);
    }
    const auto store_reader = std::make_shared<inference::StoreReader>(options.store.path);
    // Nothing is moved until the store is trained. The sync cycle's report warns the user of this.
    if (!classify::is_trained(store_reader->get_state()->model, store_reader->get_state()->totals))
      return;
    inference::Classifier classifier(store_reader, nullptr, options.store.classifier_options);
    context_.downloader.fetch_messages(
        context_.client, source_, source_state_.uid_validity, uids, 0,
        [&](const DownloadedMessage& message) {
          const std::string name = format_message_name(source_, message.uid);
          const auto result =
              classifier.classify_message({.name = name, .bytes = message.bytes}, options.user);
          if (!should_move_message(result, message.bytes, folder_label_)) return;
          planned_moves_[message.uid] = {source_messages.at(message.uid),
                                         {name, destination_.display_name, result,
                                          mail::parse_message_summary(message.bytes)}};
        });
  }

  void exclude_possible_user_moves() {
    UnseenDepartures departures;
    for (const auto& [folder_id, folder_state] : context_.state.folders) {
      if (folder_id != source_.id) departures.total_count += folder_state.unseen_departure_count;
      if (folder_id == destination_.id)
        departures.destination_count = folder_state.unseen_departure_count;
    }
    const std::size_t planned_move_count = planned_moves_.size();
    std::erase_if(planned_moves_, [&](const auto& entry) {
      const auto& [new_message, move] = entry.second;
      const bool should_stay =
          !source_state_.moves.contains(entry.first) &&
          is_possible_user_move(new_message->message, new_message->arrival_time, planned_move_count,
                                departures, context_.state.last_pass_time);
      if (should_stay)
        context_.listener.on_skipped(move.source,
                                     "not moved: you may have moved it to this folder");
      return should_stay;
    });
  }

  void record_move_events(std::span<const Uid> uids, EventKind kind) {
    context_.save_state([&](training::Trainer& trainer) {
      for (const Uid uid : uids) {
        const auto& [new_message, move] = planned_moves_.at(uid);
        feedback::record_move(
            trainer, kind, move.result.verdict,
            {new_message->message_digest, std::time(nullptr), destination_.id, source_.id});
      }
    });
  }

  // Returns the UIDs that were moved.
  std::vector<Uid> move_on_server(std::span<const Uid> uids) {
    imap::Client& client = context_.client;
    for (const Uid uid : uids) source_state_.moves[uid] = MoveStage::started;
    record_move_events(uids, EventKind::move_started);
    client.ensure_folder_open(source_.server_name, source_state_.uid_validity,
                              imap::Client::AccessMode::write);
    const imap::MoveResult move_result =
        client.move_or_copy_messages(uids, destination_.server_name);
    const std::vector<Uid>& moved_uids = move_result.uids;
    if (moved_uids.size() == 1 && move_result.new_uid != 0) {
      context_.downloader.rekey_cached_message(
          make_message_key(source_, source_state_.uid_validity, moved_uids[0]),
          make_message_key(destination_, move_result.new_uid_validity, move_result.new_uid));
    }
    if (!client.can_move() && !moved_uids.empty()) {
      for (const Uid uid : moved_uids) source_state_.moves[uid] = MoveStage::copied;
      context_.save_state();
      client.delete_messages(moved_uids);
      if (!client.can_expunge_by_uid())
        context_.listener.on_warning(
            "the server supports neither MOVE nor UIDPLUS, so a moved message also remains in its "
            "source folder, marked "
            "as deleted, until your mail client expunges it");
    }
    for (const Uid uid : moved_uids) source_state_.moves.erase(uid);
    context_.state.move_counts[source_.is_junk ? Label::ham : Label::spam] +=
        std::ssize(moved_uids);
    record_move_events(moved_uids, EventKind::move_completed);
    return moved_uids;
  }

  void execute_moves(const std::vector<Uid>& uids) {
    try {
      for (const Uid uid : context_.options.pass_options.dry_run ? uids : move_on_server(uids))
        context_.listener.on_message_moved(planned_moves_.at(uid).move);
    } catch (const imap::CommandRejectedError& error) {
      context_.listener.on_file_error(
          {ErrorKind::temporary,
           std::format("{}: the server rejected the move to {}: {}", source_.display_name,
                       destination_.display_name, error.what())});
    }
  }

  SyncContext& context_;
  const Folder& source_;
  const Folder& destination_;
  store::ImapFolder& source_state_;
  Label folder_label_;
  std::map<Uid, PlannedMove> planned_moves_;
};

}  // namespace

void filter_new_messages(SyncContext& context, std::span<const NewMessage> new_messages) {
  const Folder& inbox = context.folders.get_inbox();
  const Folder* junk = context.folders.find_junk();
  if (junk == nullptr || !context.state.folders.contains(inbox.id)) return;
  MessageMover(context, inbox, *junk).run(new_messages);
  if (context.state.folders.contains(junk->id))
    MessageMover(context, *junk, inbox).run(new_messages);
}

void finish_interrupted_moves(SyncContext& context) {
  if (context.options.pass_options.dry_run || !context.client.can_expunge_by_uid()) return;
  for (const Folder& folder : context.folders.all) {
    const auto folder_state = context.state.folders.find(folder.id);
    if (folder_state == context.state.folders.end()) continue;
    std::vector<Uid> copied_uids;
    for (const auto& [uid, stage] : folder_state->second.moves) {
      if (stage == MoveStage::copied) copied_uids.push_back(uid);
    }
    if (copied_uids.empty()) continue;
    try {
      context.client.ensure_folder_open(folder.server_name, folder_state->second.uid_validity,
                                        imap::Client::AccessMode::write);
      context.client.expunge_messages(copied_uids);
    } catch (const imap::CommandRejectedError& error) {
      context.listener.on_warning(
          std::format("{}: cannot finish a move: {}", folder.display_name, error.what()));
    }
  }
}

}  // namespace chaff::account
