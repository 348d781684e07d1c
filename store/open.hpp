#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "base/types/counts.hpp"
#include "store/sqlite.hpp"

// Opening a store, and sharing it between processes. Guarantees: a reader sees one committed state
// and never waits for a writer, and killing a writer leaves the last commit intact. The states are:
//
// - missing: no file, or one without tables, as left by a killed first training run
// - idle: the write-ahead log is empty, so a reader can start without indexing it
// - in use: one writer holds the lock on the log, until it has truncated the log
// - abandoned: the log has a killed writer's pages, which the next writer or hook clears
//
// Known limit: the locks do not work over a network file system.
namespace chaff::store {

/// Readers wait only for another program that has locked the whole file.
inline constexpr std::chrono::seconds kReaderTimeout{1};
/// Writers are serialized, and one may be training on years of mail.
inline constexpr std::chrono::minutes kWriterTimeout{10};

/// Opens an existing store read-only. Requires no write access, and never creates a store.
std::unique_ptr<Database> open_for_reading(const std::string& path, Access access = Access::read);

/// Like `open_for_reading`, but returns null if there is no store at `path` yet.
std::unique_ptr<Database> open_if_exists(const std::string& path);

enum class IfMissing : std::uint8_t { fail, create };

/// Opens a store for writing. A new file is readable only by its owner, and becomes a store when
/// `create_schema` is first committed. An empty `path` opens a temporary store. Other writers block
/// until the connection closes.
std::unique_ptr<Database> open_for_writing(const std::string& path, IfMissing if_missing,
                                           std::chrono::milliseconds busy_timeout = kWriterTimeout);

/// The size of a connection's page cache. For a few messages, allocating memory costs more than
/// rereading a page.
enum class CacheSize : std::uint8_t { small, large };
void set_cache_size(Database& database, CacheSize cache_size);

/// Transfers the write-ahead log to the main file, so that readers need not replay it. Times out if
/// a slow reader blocks it. Must be the last operation on the connection.
void checkpoint_log(Database& database) noexcept;

/// Throws unless this process can write to the store and its sidecar files (-wal and -shm).
void require_writable(const std::string& path);

/// Returns the last modification time of the store or its log, in nanoseconds; 0 if neither exists.
std::int64_t get_modification_time(const std::string& path);

/// Whether a file of any type exists at `path`.
bool path_exists(const std::string& path);

/// Creates an empty file that only its owner can read, and its parent directories, unless `path`
/// exists.
void create_private_file(const std::string& path);

}  // namespace chaff::store
