#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace chaff::mailbox {

/// The type of a directory entry, after following symbolic links. A broken link counts as a file,
/// which then fails to open. A link that leaves a `Confinement` is special.
enum class EntryType : std::uint8_t { file, directory, special };

struct DirectoryEntry {
  std::string name;
  EntryType type;
};

/// Calls `visitor` for each entry of `directory`, in unspecified order, without opening any of
/// them. Throws `Error`.
void for_each_entry(const std::string& directory,
                    const std::function<void(std::string_view name, EntryType)>& visitor);

/// Returns the entries of `directory` sorted by name. Digit sequences compare numerically, to match
/// MH's message order.
std::vector<DirectoryEntry> list_sorted_entries(const std::string& directory);

std::string join_path(std::string_view directory, std::string_view name);

/// Returns 0 if the size cannot be determined.
std::uint64_t get_file_size(const std::string& path);

bool is_directory(const std::string& path);

bool is_maildir(const std::string& directory);

}  // namespace chaff::mailbox
