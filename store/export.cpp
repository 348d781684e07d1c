#include "store/export.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

#include "base/io/file.hpp"
#include "store/copy_file.hpp"
#include "store/counts.hpp"
#include "store/schema.hpp"
#include "store/sketches.hpp"

namespace chaff::store {

void write_export(const std::string& path, State state, std::span<const FeatureCounts> counts) {
  require_replaceable(path, CopyKind::exported);
  write_atomically(path, [&](const std::string& temporary_path) {
    Database database(temporary_path, Access::write);
    database.run_script("PRAGMA journal_mode = MEMORY");
    Transaction transaction(database, Access::write);
    create_schema(database, state.model);
    upgrade_schema(database, state);
    mark_as_export(database);
    replace_counts(database, counts);
    get_sketch_keys_table(database).replace({});
    write_state(database, state);
    transaction.commit();
    const mode_t mask = ::umask(0077);  // The umask can be read only by setting it.
    ::umask(mask);
    struct stat old_status{.st_mode = 0644 & ~mask};
    if (::stat(path.c_str(), &old_status) == 0)
      std::ignore = ::chown(temporary_path.c_str(), static_cast<uid_t>(-1), old_status.st_gid);
    std::filesystem::permissions(
        temporary_path, static_cast<std::filesystem::perms>(old_status.st_mode & kPermissionBits));
  });
}

}  // namespace chaff::store
