#pragma once

#include <cstdint>
#include <ctime>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/pipeline/pipeline.hpp"
#include "engine/pipeline/source.hpp"
#include "mail/mailbox/destination.hpp"
#include "mail/mailbox/folder_role.hpp"
#include "store/events.hpp"

namespace chaff::feedback {

/// Moves scanned messages to a destination for each verdict. Moves are deferred until the scan
/// ends, so that no message is scanned again at its destination. Each move is recorded in the
/// store, so that "chaff sync" does not treat it as a user action.
class MessageMover {
 public:
  MessageMover(std::string store_path,
               const std::map<classify::Verdict, std::string>& destination_paths,
               std::span<const pipeline::Source> sources,
               const std::vector<mailbox::RoleSetting>& roles, pipeline::Observer& observer);

  /// Pipeline worker step for a classified message. Thread-safe.
  void prepare_job(pipeline::Job& job) const;
  void queue_move(const pipeline::Job& job);

  enum class Mode : std::uint8_t { move, dry_run };

  /// Calls `on_moved` with each old and new path. A file that cannot be moved is reported and
  /// skipped.
  void execute_moves(Mode mode,
                     const std::function<void(const std::string&, const std::string&)>& on_moved);

 private:
  struct PendingMove {
    std::string file;
    classify::Verdict verdict;
    std::uint64_t message_digest;
  };

  void exclude_unmovable_messages(Mode mode);
  [[nodiscard]] std::string_view get_skip_reason(const std::string& file) const;

  void record_moves(store::EventKind kind, std::span<const PendingMove> moves) const;

  std::string store_path_;
  std::int64_t start_time_ = std::time(nullptr);
  std::map<classify::Verdict, mailbox::Destination> destinations_;
  std::set<std::string> excluded_folders_;
  pipeline::Observer& observer_;
  std::vector<PendingMove> pending_moves_;
  std::set<std::string> reported_mboxes_;
};

}  // namespace chaff::feedback
