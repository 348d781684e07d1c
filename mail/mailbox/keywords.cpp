#include "mail/mailbox/keywords.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <format>
#include <thread>

#include "base/common/ascii.hpp"
#include "base/io/file.hpp"
#include "base/io/input.hpp"
#include "mail/mailbox/directory.hpp"

namespace chaff::mailbox {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr std::chrono::seconds kLockTimeout = 5s;
constexpr std::chrono::milliseconds kLockRetryDelay = 20ms;
constexpr std::size_t kMaxKeywordFileBytes = std::size_t{64} << 10;

// The lock file that Dovecot creates exclusively before it changes a folder's keywords.
class DovecotLock {
 public:
  explicit DovecotLock(const std::string& maildir)
      : path_(join_path(maildir, "dovecot-uidlist.lock")) {
    for (auto elapsed = 0ms; ::mknod(path_.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0) != 0;
         elapsed += kLockRetryDelay) {
      if (errno != EEXIST) throw make_file_error(path_);
      if (elapsed > kLockTimeout)
        throw Error(
            ErrorKind::temporary,
            std::format("{}: timed out after {} waiting for another program to release the lock",
                        path_, kLockTimeout));
      std::this_thread::sleep_for(kLockRetryDelay);
    }
  }
  DovecotLock(const DovecotLock&) = delete;
  DovecotLock& operator=(const DovecotLock&) = delete;
  ~DovecotLock() { ::unlink(path_.c_str()); }

 private:
  std::string path_;
};

}  // namespace

KeywordTable read_keywords(const std::string& maildir) {
  KeywordTable keywords;
  const std::string path = join_path(maildir, "dovecot-keywords");
  if (get_file_size(path) == 0) return keywords;
  Input input = Input::open(path);
  const std::string_view text = input.peek(kMaxKeywordFileBytes + 1);
  if (text.size() > kMaxKeywordFileBytes) {
    throw Error(ErrorKind::invalid_data, path,
                std::format("size of {} bytes exceeds the limit of {}", get_file_size(path),
                            kMaxKeywordFileBytes));
  }
  for (std::string_view remaining = text; !remaining.empty();) {
    std::string_view line = ascii::trim(ascii::consume_until(remaining, '\n'));
    const auto index = ascii::parse_number<std::size_t>(ascii::consume_until(line, ' '));
    if (index && *index < keywords.size()) keywords[*index] = line;
  }
  return keywords;
}

KeywordTable assign_keyword_letters(KeywordTable keyword_table,
                                    std::span<const std::string> required_keywords,
                                    const std::string& maildir) {
  for (const std::string& keyword : required_keywords) {
    if (keyword.empty() || std::ranges::contains(keyword_table, keyword)) continue;
    auto* free_slot = std::ranges::find(keyword_table, "");
    if (free_slot == keyword_table.end())
      throw Error(ErrorKind::cannot_create,
                  std::format("{}: no unused flag letter is available for the keyword {}", maildir,
                              keyword));
    *free_slot = keyword;
  }
  return keyword_table;
}

bool add_keywords(const std::string& maildir, std::span<const std::string> required_keywords) {
  if (required_keywords.empty()) return false;
  if (const KeywordTable keyword_table = read_keywords(maildir);
      assign_keyword_letters(keyword_table, required_keywords, maildir) == keyword_table)
    return false;
  const DovecotLock lock(maildir);
  const KeywordTable keywords =
      assign_keyword_letters(read_keywords(maildir), required_keywords, maildir);
  std::string text;
  for (std::size_t i = 0; i < keywords.size(); ++i) {
    if (!keywords[i].empty()) text += std::format("{} {}\n", i, keywords[i]);
  }
  const std::string path = join_path(maildir, "dovecot-keywords");
  const std::string temporary_path = path + ".lock";
  // Recreates the file, since root must not write through a symbolic link left by the directory's
  // owner.
  fs::remove(temporary_path);
  write_all(File(temporary_path, O_WRONLY | O_CREAT | O_EXCL).get_descriptor(), text,
            temporary_path);
  inherit_owner(temporary_path);
  // Dovecot rereads the file only if its modification time, in whole seconds, has changed.
  if (fs::exists(path))
    fs::last_write_time(temporary_path, std::max(fs::last_write_time(temporary_path),
                                                 fs::last_write_time(path) + 1s));
  sync_to_disk(temporary_path);
  fs::rename(temporary_path, path);
  return true;
}

}  // namespace chaff::mailbox
