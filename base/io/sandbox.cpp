#include "base/io/sandbox.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <vector>

#include "base/common/ascii.hpp"
#include "base/io/file.hpp"
#include "base/io/sandbox_policy.hpp"

namespace chaff {
namespace {

// Everything that the child needs, since it must not allocate memory.
struct SpawnRequest {
  std::string program_path;
  std::string library_directory;
  std::vector<const char*> arguments;  // Null-terminated.
  int socket = -1;
  rlim_t max_memory_bytes = 0;
  rlim_t max_cpu_seconds = 0;
  volatile bool has_failed = false;  // Set by the child, in the memory that vfork shares.
};

// Returns the first absolute directory in PATH that has the program `name`, or an empty string.
std::string find_program_directory(const char* name) {
  const char* const variable = std::getenv("PATH");
  std::string_view directories = variable != nullptr ? variable : "/usr/local/bin:/usr/bin";
  while (!directories.empty()) {
    std::string directory(ascii::consume_until(directories, ':'));
    if (directory.starts_with('/') && ::access((directory + '/' + name).c_str(), X_OK) == 0)
      return directory;
  }
  return {};
}

// The child uses syscall(2) wherever a sanitizer would intercept the wrapper, and so change the
// state that it keeps for the parent.
bool redirect_descriptors(int socket) {
  // Either descriptor may be below 3, if the parent has closed a standard stream.
  const long socket_copy = ::syscall(SYS_fcntl, socket, F_DUPFD, 3L);
  const long null_device = ::syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
  const long null_copy = ::syscall(SYS_fcntl, null_device, F_DUPFD, 3L);
  if (::syscall(SYS_dup3, socket_copy, STDIN_FILENO, 0L) < 0 ||
      ::syscall(SYS_dup3, socket_copy, STDOUT_FILENO, 0L) < 0 ||
      ::syscall(SYS_dup3, null_copy, STDERR_FILENO, 0L) < 0)
    return false;
  if (::syscall(SYS_close_range, 3L, ~0U, 0L) == 0) return true;
  const long descriptor_limit = ::sysconf(_SC_OPEN_MAX);  // For Linux before 5.9.
  for (long descriptor = 3; descriptor < descriptor_limit; ++descriptor)
    ::syscall(SYS_close, descriptor);
  return true;
}

bool lower_resource_limit(decltype(RLIMIT_AS) resource, rlim_t value) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0) return false;
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, value);
  return ::setrlimit(resource, &limit) == 0;
}

// Returns only on failure.
void execute_restricted(const SpawnRequest& request) {
  const std::array<const char*, 1> environment{};
  if (redirect_descriptors(request.socket) && ::syscall(SYS_chdir, "/") == 0 && drop_privileges() &&
      ::syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0L, 0L, 0L) == 0 &&
      restrict_file_access(request.program_path, request.library_directory) &&
      lower_resource_limit(RLIMIT_CORE, 0) && lower_resource_limit(RLIMIT_FSIZE, 0) &&
      lower_resource_limit(RLIMIT_NPROC, 0) &&
      lower_resource_limit(RLIMIT_CPU, request.max_cpu_seconds) &&
      lower_resource_limit(RLIMIT_AS, request.max_memory_bytes) && restrict_system_calls())
    ::syscall(SYS_execve, request.program_path.c_str(), request.arguments.data(),
              environment.data());
}

// fork would copy the page tables of a large server and stall its other threads, and posix_spawn
// cannot apply the restrictions.
[[gnu::noinline]] pid_t vfork_and_execute(SpawnRequest& request) {
  const pid_t process_id = ::vfork();  // NOLINT(bugprone-unsafe-functions)
  if (process_id == 0) {
    execute_restricted(request);
    request.has_failed = true;
    ::syscall(SYS_exit_group, EXIT_FAILURE);
  }
  return process_id;
}

// Kills and reaps its process on destruction.
class ChildProcess {
 public:
  explicit ChildProcess(SpawnRequest& request) {
    // No signal handler may run in the child while it shares the parent's memory.
    sigset_t all_signals;
    sigset_t original_signals;
    ::sigfillset(&all_signals);
    ::pthread_sigmask(SIG_SETMASK, &all_signals, &original_signals);
    process_id_ = vfork_and_execute(request);
    ::pthread_sigmask(SIG_SETMASK, &original_signals, nullptr);
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() {
    // If SIGCHLD is ignored, the id of a process that has exited is free for reuse at once.
    if (!is_started() || ::waitpid(process_id_, nullptr, WNOHANG) != 0) return;
    ::kill(process_id_, SIGKILL);
    while (::waitpid(process_id_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  [[nodiscard]] bool is_started() const { return process_id_ > 0; }

 private:
  pid_t process_id_ = -1;
};

// Sends as much of `input` as fits. Returns whether any remains to be sent.
bool send_input(int socket, std::string_view& input) {
  const ssize_t size = ::send(socket, input.data(), input.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (size < 0) return errno == EAGAIN || errno == EINTR;
  input.remove_prefix(static_cast<std::size_t>(size));
  if (input.empty()) ::shutdown(socket, SHUT_WR);
  return !input.empty();
}

SandboxResult exchange_data(int socket, std::string_view input, const SandboxLimits& limits) {
  SandboxResult result{SandboxStatus::limit_exceeded};
  bool is_sending = true;
  while (result.output.size() <= limits.max_output_bytes) {
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(
        limits.deadline - std::chrono::steady_clock::now());
    if (timeout.count() <= 0) return result;
    pollfd events{socket, static_cast<short>(is_sending ? POLLIN | POLLOUT : POLLIN), 0};
    if (::poll(&events, 1, static_cast<int>(timeout.count())) <= 0) continue;
    if (is_sending) is_sending = send_input(socket, input);
    std::array<char, 16384> buffer;
    const ssize_t size = ::recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size > 0) {
      result.output.append(buffer.data(), static_cast<std::size_t>(size));
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
      result.status = SandboxStatus::exited;
      return result;
    }
  }
  result.output.resize(limits.max_output_bytes);
  return result;
}

}  // namespace

SandboxResult run_in_sandbox(std::span<const char* const> arguments, std::string_view input,
                             const SandboxLimits& limits) {
  const std::string directory = find_program_directory(arguments[0]);
  if (directory.empty()) return {};
  const auto timeout =
      std::chrono::ceil<std::chrono::seconds>(limits.deadline - std::chrono::steady_clock::now());
  if (timeout.count() <= 0) return {SandboxStatus::limit_exceeded};
  SpawnRequest request{.program_path = directory + '/' + arguments[0],
                       .library_directory = directory + "/../lib",
                       .arguments = {arguments.begin(), arguments.end()},
                       .max_memory_bytes = limits.max_memory_bytes,
                       .max_cpu_seconds = static_cast<rlim_t>(timeout.count())};
  request.arguments.push_back(nullptr);
  // Unlike a pipe, a socket can be written without the risk of SIGPIPE.
  std::array<int, 2> sockets{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) return {};
  const File parent_socket(sockets[0]);
  request.socket = sockets[1];
  const ChildProcess child(request);
  ::close(request.socket);
  if (!child.is_started() || request.has_failed) return {};
  SandboxResult result = exchange_data(parent_socket.get_descriptor(), input, limits);
  // Unblocks the child even if it cannot be killed, as when root lacks CAP_KILL.
  ::shutdown(parent_socket.get_descriptor(), SHUT_RDWR);
  return result;
}

}  // namespace chaff
