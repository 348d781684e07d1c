#include "base/common/error.hpp"

#include <cerrno>
#include <system_error>

namespace chaff {

int Error::get_exit_status() const {
  switch (kind_) {
    case ErrorKind::usage: return EX_USAGE;
    case ErrorKind::invalid_data: return EX_DATAERR;
    case ErrorKind::not_found: return EX_NOINPUT;
    case ErrorKind::no_such_user: return EX_NOUSER;
    case ErrorKind::unavailable: return EX_UNAVAILABLE;
    case ErrorKind::out_of_memory: return EX_OSERR;
    case ErrorKind::cannot_create: return EX_CANTCREAT;
    case ErrorKind::io: return EX_IOERR;
    case ErrorKind::temporary: return EX_TEMPFAIL;
    case ErrorKind::protocol: return EX_PROTOCOL;
    case ErrorKind::permission_denied: return EX_NOPERM;
    case ErrorKind::config: return EX_CONFIG;
    case ErrorKind::internal: break;
  }
  return EX_SOFTWARE;
}

Error Error::clone() const {
  Error copy(kind_, what());
  copy.path_size_ = path_size_;
  return copy;
}

Error make_file_error(std::string_view path) {
  const int error_number = errno;
  ErrorKind kind = ErrorKind::io;
  if (error_number == ENOENT || error_number == ENOTDIR || error_number == EISDIR)
    kind = ErrorKind::not_found;
  if (error_number == EACCES || error_number == EPERM || error_number == EROFS)
    kind = ErrorKind::permission_denied;
  return {kind, path, std::generic_category().message(error_number)};
}

}  // namespace chaff
