#include "sync/feedback/maildir_sync.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <format>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "base/common/hash.hpp"
#include "base/io/confinement.hpp"
#include "engine/training/preprocessing.hpp"
#include "mail/mailbox/directory.hpp"
#include "mail/mailbox/mail_file.hpp"

namespace chaff::feedback {
namespace {

using mailbox::MailFolder;
using Nanoseconds = std::chrono::nanoseconds;

// Upper bound on the time to write a message and rename it into "new".
constexpr Nanoseconds kMaxDeliveryDuration = std::chrono::seconds(5);

struct FileTimes {
  Nanoseconds modification_time{};
  Nanoseconds change_time{};  // ctime, which a rename also updates.
};

FileTimes read_file_times(const std::string& path) {
  struct stat status{};
  if (!read_file_status(path, status)) return {};
  const auto to_nanoseconds = [](timespec time) {
    return std::chrono::seconds(time.tv_sec) + Nanoseconds(time.tv_nsec);
  };
  return {to_nanoseconds(status.st_mtim), to_nanoseconds(status.st_ctim)};
}

bool is_newly_delivered(std::string_view path, FileTimes times) {
  return path.substr(0, path.rfind('/')).ends_with("/new") &&
         times.change_time < times.modification_time + kMaxDeliveryDuration;
}

// A listed message file. Its path is built on demand, because few files need it.
struct MessageFile {
  ListedMessage listing;
  const std::string& directory;
  std::string_view file_name;

  [[nodiscard]] std::string get_path() const { return mailbox::join_path(directory, file_name); }
};

// Calls `visit` for each message file in `folder`, and returns the number of messages.
template <typename Visit>
std::int64_t list_folder(const MailFolder& folder, std::optional<Label> role, Visit visit) {
  const mailbox::KeywordTable keywords = mailbox::read_keywords(folder.path);
  const std::uint32_t folder_id = compute_folder_id(folder.path);
  const bool is_sent = is_sent_folder(folder);
  const bool is_inbox = mailbox::is_inbox(folder);
  std::int64_t message_count = 0;
  // A server moves files from "new" to "cur", so this order skips none.
  for (const char* subdirectory : {"new", "cur"}) {
    const std::string directory = mailbox::join_path(folder.path, subdirectory);
    if (!mailbox::is_directory(directory)) continue;
    mailbox::for_each_entry(directory, [&](std::string_view file_name, mailbox::EntryType type) {
      if (type != mailbox::EntryType::file || file_name.starts_with('.')) return;
      ++message_count;
      const mailbox::MaildirName name(file_name);
      visit(
          MessageFile{{compute_stable_hash(name.unique_name, folder_id), folder_id, role,
                       parse_junk_keywords(name, keywords), name.has_flag('T'), name.has_flag('S'),
                       name.has_flag('R') || name.has_flag('F'), is_sent, is_inbox},
                      directory,
                      file_name});
    });
  }
  return message_count;
}

void summarize_planned_changes(const std::vector<MailFolder>& folders, SyncReport& report) {
  if (report.planned_changes.empty()) return;
  std::map<std::uint32_t, FolderSummary*> summaries_by_id;
  for (std::size_t i = 0; i < folders.size(); ++i)
    summaries_by_id[compute_folder_id(folders[i].path)] = &report.folders[i];
  for (const PlannedChange& change : report.planned_changes) {
    FolderSummary& summary = *summaries_by_id.at(change.folder_id);
    if (!change.outcome) ++summary.waiting_count;
    if (change.outcome)
      ++(change.outcome == training::LearnOutcome::added ? summary.learn_count
                                                         : summary.correction_count);
  }
}

// An account's root is the directory that contains its inbox or its Maildir++ subfolders. A folder
// belongs to the innermost root above it.
std::vector<ListedFolder> assign_accounts(std::span<const MailFolder> folders) {
  std::set<std::string, std::greater<>> roots;
  for (const MailFolder& folder : folders) {
    const std::size_t name_offset = folder.path.rfind('/') + 1;
    if (!folder.name_parts.empty() &&
        (mailbox::is_inbox(folder) || folder.path[name_offset] == '.'))
      roots.insert(folder.path.substr(0, name_offset));
  }
  std::vector<ListedFolder> listed_folders;
  listed_folders.reserve(folders.size());
  for (const MailFolder& folder : folders) {
    const auto root = std::ranges::find_if(
        roots, [&](const std::string& path) { return (folder.path + '/').starts_with(path); });
    listed_folders.push_back(
        {compute_folder_id(folder.path),
         roots.size() > 1 && root != roots.end() ? compute_folder_id(*root) : 0});
  }
  return listed_folders;
}

class MaildirSync {
 public:
  MaildirSync(const training::StoreOptions& store_options, const SyncOptions& options,
              std::span<const MailFolder> folders, pipeline::Observer& observer)
      : options_(options),
        observer_(observer),
        pass_(store_options, std::filesystem::canonical(options.root), assign_accounts(folders),
              options.pass_options, observer) {}

  std::optional<SyncReport> run(const std::vector<MailFolder>& folders) && {
    std::vector<FolderSummary> summaries;
    for (const MailFolder& folder : folders) {
      FolderSummary& summary = summaries.emplace_back(
          FolderSummary{get_display_name(folder), get_folder_role(folder, options_.roles)});
      try {
        summary.message_count = scan_folder(folder, summary.role);
      } catch (const Error& error) {
        observer_.on_file_error(error);
      }
    }
    open_candidates();
    auto pass_report = pass_.commit();
    if (!pass_report) return std::nullopt;
    SyncReport report{std::move(*pass_report), std::move(summaries)};
    summarize_planned_changes(folders, report);
    if (options_.should_report_mislabels) report_suspected_mislabels(folders, report);
    return report;
  }

 private:
  struct Candidate {
    std::string path;
    ListedMessage listing;
  };

  std::int64_t scan_folder(const MailFolder& folder, std::optional<Label> role) {
    if (role == Label::spam) {
      for (const char* subdirectory : {"new", "cur"})
        junk_modification_times_.push_back(
            read_file_times(mailbox::join_path(folder.path, subdirectory)).modification_time);
    }
    return list_folder(folder, role, [&](const MessageFile& message_file) {
      if (pass_.add_listed_message(message_file.listing))
        candidates_.push_back({message_file.get_path(), message_file.listing});
    });
  }

  [[nodiscard]] ModificationState infer_modification_state(const std::string& path,
                                                           FileTimes times) const {
    // Moving a file out of Junk gives its ctime and the Junk directory's mtime the same value.
    if (times.change_time > times.modification_time &&
        std::ranges::count(junk_modification_times_, times.change_time) > 0)
      return ModificationState::moved_from_junk;
    if (is_newly_delivered(path, times)) return ModificationState::none;
    const auto is_since_arrival = [&](Nanoseconds junk_time) {
      return junk_time + kMaxDeliveryDuration >= times.modification_time;
    };
    return std::ranges::any_of(junk_modification_times_, is_since_arrival)
               ? ModificationState::modified_with_junk
               : ModificationState::modified;
  }

  [[nodiscard]] MessageDetails read_message_details(const Candidate& candidate) const {
    const FileTimes times = read_file_times(candidate.path);
    MessageDetails details{times.modification_time / std::chrono::seconds(1),
                           times.change_time / std::chrono::microseconds(1)};
    const bool is_in_junk = candidate.listing.role == Label::spam;
    if (is_in_junk) details.filter_move_time = read_move_time(candidate.path);
    details.modification = is_in_junk && is_newly_delivered(candidate.path, times)
                               ? ModificationState::none
                               : infer_modification_state(candidate.path, times);
    details.is_unmodified = details.modification == ModificationState::none ||
                            times.change_time == times.modification_time;
    return details;
  }

  void open_candidates() {
    // Ham first, so that it takes precedence over a copy in Junk.
    std::ranges::sort(candidates_, {}, [](const Candidate& candidate) {
      return std::pair<std::optional<Label>, const std::string&>(candidate.listing.role,
                                                                 candidate.path);
    });
    const auto read_candidates = [this](mailbox::Receiver& receiver) {
      training::SentMessageMarker sent_marker(receiver);
      for (const Candidate& candidate : candidates_)
        read_mail_file(candidate.path, mailbox::FileOrigin::in_maildir, {},
                       candidate.listing.is_sent ? sent_marker : receiver);
    };
    auto next_candidate = candidates_.begin();
    const auto add_result = [&](pipeline::Job& job) {
      while (next_candidate->path != job.item.name) ++next_candidate;
      pass_.add_opened_message(next_candidate->listing, read_message_details(*next_candidate), job);
    };
    pipeline::run_pipeline(
        {read_candidates, [this](pipeline::Job& job) { pass_.prepare_job(job); }, add_result},
        options_.thread_count, observer_);
  }

  void report_suspected_mislabels(const std::vector<MailFolder>& folders,
                                  SyncReport& report) const {
    const auto suspected_mislabels = pass_.find_suspected_mislabels();
    for (const MailFolder& folder :
         suspected_mislabels.empty() ? std::span<const MailFolder>() : folders) {
      try {
        list_folder(folder, {}, [&](const MessageFile& message_file) {
          if (const auto found = suspected_mislabels.find(message_file.listing.key);
              found != suspected_mislabels.end())
            report.suspected_mislabels.push_back({message_file.get_path(), found->second});
        });
      } catch (const Error&) {
        continue;  // The first listing already reported this error.
      }
    }
    std::ranges::sort(report.suspected_mislabels, {}, &training::SuspectedMislabel::source);
  }

  const SyncOptions& options_;
  pipeline::Observer& observer_;
  SyncPass pass_;
  std::vector<Candidate> candidates_;
  std::vector<Nanoseconds> junk_modification_times_;
};

}  // namespace

SyncReport sync_maildir(const training::StoreOptions& store_options, const SyncOptions& options,
                        pipeline::Observer& observer) {
  auto folders = mailbox::find_maildirs(options.root,
                                        [&](const Error& error) { observer.on_file_error(error); });
  if (folders.empty() && options.is_multiuser && mailbox::list_sorted_entries(options.root).empty())
    return {};
  if (folders.empty()) {
    throw Error(ErrorKind::invalid_data,
                options.root +
                    ": is not a Maildir and contains none; \"chaff train\" reads other mailboxes");
  }
  for (const mailbox::RoleSetting& setting : options.roles) {
    if (!options.is_multiuser && std::ranges::none_of(folders, [&](auto& folder) {
          return is_applicable_to(setting, folder);
        })) {
      observer.on_warning(
          std::format("{}: has no folder \"{}\"", options.root, setting.folder_name));
    }
  }
  for (;;) {
    if (auto report = MaildirSync(store_options, options, folders, observer).run(folders))
      return std::move(*report);
  }
}

}  // namespace chaff::feedback
