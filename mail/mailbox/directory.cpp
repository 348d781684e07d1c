#include "mail/mailbox/directory.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/common/error.hpp"
#include "base/io/confinement.hpp"

namespace chaff::mailbox {
namespace {

EntryType get_entry_type(const std::string& directory, const dirent& entry) {
  if (entry.d_type == DT_REG) return EntryType::file;
  if (entry.d_type == DT_DIR) return EntryType::directory;
  struct stat status{};
  if (!read_file_status(join_path(directory, entry.d_name), status))
    return errno == EXDEV ? EntryType::special : EntryType::file;
  if (S_ISDIR(status.st_mode)) return EntryType::directory;
  return S_ISREG(status.st_mode) ? EntryType::file : EntryType::special;
}

}  // namespace

// Uses readdir because std::filesystem parses a path for each entry, which costs more than the
// system calls.
void for_each_entry(const std::string& directory,
                    const std::function<void(std::string_view name, EntryType)>& visitor) {
  const int descriptor = open_for_input(directory, O_DIRECTORY);
  if (descriptor < 0) throw make_file_error(directory);
  const std::unique_ptr<DIR, int (*)(DIR*)> handle(::fdopendir(descriptor), ::closedir);
  if (!handle) {
    const File descriptor_guard(descriptor);
    throw make_file_error(directory);
  }
  for (;;) {
    errno = 0;
    const dirent* entry = ::readdir(handle.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") visitor(name, get_entry_type(directory, *entry));
  }
  if (errno != 0) throw make_file_error(directory);
}

std::vector<DirectoryEntry> list_sorted_entries(const std::string& directory) {
  std::vector<DirectoryEntry> entries;
  for_each_entry(directory, [&entries](std::string_view name, EntryType type) {
    entries.push_back({std::string(name), type});
  });
  std::ranges::sort(entries, [](const DirectoryEntry& left, const DirectoryEntry& right) {
    return ::strverscmp(left.name.c_str(), right.name.c_str()) < 0;
  });
  return entries;
}

std::string join_path(std::string_view directory, std::string_view name) {
  std::string path(directory);
  if (!path.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

std::uint64_t get_file_size(const std::string& path) {
  struct stat status{};
  return read_file_status(path, status) ? static_cast<std::uint64_t>(status.st_size) : 0;
}

bool is_directory(const std::string& path) {
  struct stat status{};
  return read_file_status(path, status) && S_ISDIR(status.st_mode);
}

// Archives and copies omit empty directories, so "cur" alone is sufficient.
bool is_maildir(const std::string& directory) {
  const auto contains_directory = [&directory](const char* name) {
    return is_directory(join_path(directory, name));
  };
  return contains_directory("cur") || (contains_directory("new") && contains_directory("tmp"));
}

}  // namespace chaff::mailbox
