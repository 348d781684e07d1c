#include "apps/options/process.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <unicode/udata.h>
#include <unistd.h>

#include <csignal>
#include <new>
#include <vector>

#include "base/common/error.hpp"
#include "base/io/output.hpp"

namespace chaff::options {
namespace {

void prepare_process() {
  // A failed write must return an error instead of terminating the process.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  // I/O on a standard stream that the caller closed must keep failing, and its descriptor must not
  // be reused for the next opened file.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) < 0)
      ::open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
  // ICU's data is linked in; it would otherwise look for files first.
  UErrorCode status = U_ZERO_ERROR;
  udata_setFileAccess(UDATA_NO_FILES, &status);
#ifdef __GLIBC__
  // Keeps freed buffers for the next message: returning them to the kernel would cause new page
  // faults.
  ::mallopt(M_MMAP_THRESHOLD, 4 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
}

}  // namespace

int run_program(std::string_view program, int argc, char** argv,
                const std::function<int(std::span<const std::string>)>& main_function) noexcept {
  try {
    prepare_process();
    return main_function(std::vector<std::string>(argv + std::min(argc, 1), argv + argc));
  } catch (const Error& error) {
    print_notice(program, error.what());
    return error.get_exit_status();
  } catch (const std::bad_alloc&) {
    print_notice(program, "out of memory");
    return EX_OSERR;
  } catch (const std::exception& error) {
    print_notice(program, error.what());
    return EX_SOFTWARE;
  }
}

}  // namespace chaff::options
