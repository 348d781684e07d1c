#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/common/error.hpp"

namespace chaff {

/// A private temporary directory, which the destructor removes recursively.
class TemporaryDirectory {
 public:
  TemporaryDirectory() : path_(std::filesystem::temp_directory_path() / "chaff-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw make_file_error(path_);
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored_error;
    std::filesystem::remove_all(path_, ignored_error);
  }

  [[nodiscard]] std::string get_file_path(const char* name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

}  // namespace chaff
