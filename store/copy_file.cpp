#include "store/copy_file.hpp"

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <format>

#include "base/io/file.hpp"
#include "store/open.hpp"
#include "store/schema.hpp"

namespace chaff::store {

void require_replaceable(const std::string& path, CopyKind kind) {
  if (!path_exists(path)) return;
  const char* kind_name = kind == CopyKind::backup ? "a backup" : "an export";
  if (path_exists(std::filesystem::canonical(path).native() + "-wal"))
    throw Error(ErrorKind::cannot_create, path,
                std::format("is a store in use; specify another path for {}", kind_name));
  bool has_same_kind = false;
  try {
    if (std::filesystem::is_regular_file(path)) {
      Database existing_copy(path, Access::read_immutable);
      has_same_kind =
          !has_schema(existing_copy) || is_export(existing_copy) == (kind == CopyKind::exported);
    }
  } catch (const Error&) {
    has_same_kind = false;
  }
  if (!has_same_kind)
    throw Error(ErrorKind::cannot_create, path,
                std::format("exists and is not {}, so it was not overwritten", kind_name));
}

void write_atomically(const std::string& path,
                      const std::function<void(const std::string&)>& write) {
  const std::string temporary_path = std::format("{}.partial-{}", path, ::getpid());
  if (!std::filesystem::is_directory(std::filesystem::absolute(path).parent_path()))
    throw Error(ErrorKind::not_found, path, "its directory does not exist");
  {
    const File created_file(temporary_path, O_WRONLY | O_CREAT | O_EXCL);
  }
  try {
    write(temporary_path);
    sync_to_disk(temporary_path);
    if (std::rename(temporary_path.c_str(), path.c_str()) != 0) throw make_file_error(path);
  } catch (...) {
    ::unlink(temporary_path.c_str());
    throw;
  }
  sync_to_disk(std::filesystem::absolute(path).parent_path());
}

}  // namespace chaff::store
