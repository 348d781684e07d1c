#include "mail/mailbox/destination.hpp"

#include <filesystem>
#include <format>

#include "base/common/ascii.hpp"
#include "base/common/hash.hpp"
#include "base/io/file.hpp"
#include "mail/mailbox/directory.hpp"
#include "mail/mailbox/keywords.hpp"
#include "mail/mailbox/maildir.hpp"
#include "mail/mailbox/move_file.hpp"

namespace chaff::mailbox {
namespace {

namespace fs = std::filesystem;

fs::path resolve_path(const fs::path& path) {
  return (fs::weakly_canonical(fs::absolute(path)) / "").parent_path();
}

// mbsync stores a per-folder UID in the file name, which could collide in another folder.
std::string strip_uid(std::string_view unique_name) {
  const std::size_t offset = unique_name.find(",U=");
  if (offset == ascii::npos) return std::string(unique_name);
  return std::string(unique_name.substr(0, offset))
      .append(unique_name.substr(ascii::skip_while(unique_name, offset + 3, ascii::is_digit)));
}

// Returns the keywords that the lowercase letters in `flags` represent in `maildir`.
std::vector<std::string> decode_keyword_flags(std::string_view flags, const std::string& maildir) {
  std::vector<std::string> flag_keywords;
  if (std::ranges::none_of(flags, ascii::is_lower)) return flag_keywords;
  const KeywordTable keyword_table = read_keywords(maildir);
  for (const char flag : flags) {
    if (ascii::is_lower(flag))
      flag_keywords.push_back(keyword_table[static_cast<std::size_t>(flag - 'a')]);
  }
  return flag_keywords;
}

// A keyword's letter differs between folders. A letter with no known keyword is left unchanged.
std::string translate_flags(std::string_view flags, const std::string& source_maildir,
                            const std::string& target_maildir) {
  const std::vector<std::string> keywords = decode_keyword_flags(flags, source_maildir);
  if (keywords.empty()) return std::string(flags);
  const KeywordTable target_keyword_table =
      assign_keyword_letters(read_keywords(target_maildir), keywords, target_maildir);
  std::string result(flags);
  auto keyword = keywords.begin();
  for (char& flag : result) {
    if (!ascii::is_lower(flag)) continue;
    if (!keyword->empty())
      flag = static_cast<char>(
          'a' + (std::ranges::find(target_keyword_table, *keyword) - target_keyword_table.begin()));
    ++keyword;
  }
  std::ranges::sort(result);
  return result;
}

}  // namespace

Destination::Destination(std::string path) : path_(std::move(path)) {
  if (fs::exists(path_) && !is_directory(path_)) {
    throw Error(ErrorKind::usage,
                path_ + ": is not a directory; writing to an mbox is not supported");
  }
  // Treats "Junk/cur" as "Junk".
  if (const std::string maildir = find_parent_maildir(join_path(path_, "file")); !maildir.empty())
    path_ = maildir;
  if (is_maildir(path_) || is_maildir(resolve_path(path_).parent_path())) {
    is_maildir_ = true;
  } else if (is_directory(path_) && !fs::is_empty(path_)) {
    is_maildir_ = false;
  }
}

bool Destination::contains_file(const std::string& file_path) const {
  const std::string maildir = find_parent_maildir(file_path);
  return resolve_path(maildir.empty() ? fs::absolute(file_path).parent_path()
                                      : fs::path(maildir)) == resolve_path(path_);
}

std::string Destination::make_target_path(const std::string& file_path, int attempt) {
  const fs::path source(file_path);
  const std::string file_name = source.filename();
  const std::string maildir = find_parent_maildir(file_path);
  if (!is_maildir_) is_maildir_ = !maildir.empty();
  const std::string attempt_suffix = attempt == 0 ? "" : std::format("-{}", attempt);
  if (!*is_maildir_) {
    // MH recognizes only numeric file names as messages.
    const auto message_number = ascii::parse_number<std::int64_t>(file_name);
    if (message_number && attempt > 0)
      return join_path(path_, std::to_string(*message_number + attempt));
    return join_path(path_, source.stem().string() + attempt_suffix + source.extension().string());
  }
  if (maildir.empty()) {
    if (file_name.ends_with(".gz") || file_name.ends_with(".zst") || file_name.ends_with(".emlx")) {
      throw Error(ErrorKind::invalid_data,
                  file_path + ": is not a plain message, so it is not moved into a Maildir");
    }
    return join_path(
        path_, std::format("new/0.{:016x}{}.chaff",
                           compute_stable_hash(resolve_path(source).native()), attempt_suffix));
  }
  const MaildirName parsed_name(file_name);
  std::string unique_name = strip_uid(parsed_name.unique_name);
  unique_name.insert(std::min(unique_name.find(','), unique_name.size()), attempt_suffix);
  const std::size_t info_size =
      file_name.size() - parsed_name.unique_name.size() - parsed_name.flags.size();
  return join_path(
      path_, std::format("{}/{}{}{}",
                         fs::absolute(source).lexically_normal().parent_path().filename().string(),
                         unique_name, file_name.substr(parsed_name.unique_name.size(), info_size),
                         translate_flags(parsed_name.flags, maildir, path_)));
}

std::optional<std::string> Destination::move_message(const std::string& file_path) {
  for (int attempt = 0;; ++attempt) {
    std::string target = make_target_path(file_path, attempt);
    if (!is_created_) create_directories();
    is_created_ = true;
    if (const std::string maildir = find_parent_maildir(file_path);
        is_maildir_ == true && !maildir.empty()) {
      const std::string file_name = fs::path(file_path).filename();
      if (add_keywords(path_, decode_keyword_flags(MaildirName(file_name).flags, maildir)))
        target = make_target_path(file_path, attempt);
    }
    const MoveResult move_result =
        move_file(file_path, target, is_maildir_ == true ? join_path(path_, "tmp") : path_);
    if (move_result == MoveResult::moved) return target;
    if (move_result == MoveResult::source_missing) return std::nullopt;
  }
}

void Destination::create_directories() const {
  const fs::path directory = resolve_path(path_);
  create_private_directories(directory);
  if (is_maildir_ != true) return;
  for (const char* subdirectory : {"cur", "new", "tmp"})
    create_private_directories(directory / subdirectory);
}

}  // namespace chaff::mailbox
