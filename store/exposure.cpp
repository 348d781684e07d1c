#include "store/exposure.hpp"

#include <sys/stat.h>

#include <format>

#include "store/open.hpp"
#include "store/schema.hpp"

namespace chaff::store {

std::optional<std::string> describe_exposure(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || (status.st_mode & S_IROTH) == 0) return std::nullopt;
  try {
    if (is_export(*open_for_reading(path))) return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::format(
      "{0}: is readable by other accounts, which can probe its correspondents and block its "
      "writers; run \"chmod o= {0}*\", and share the output of \"chaff export\" instead",
      path);
}

}  // namespace chaff::store
