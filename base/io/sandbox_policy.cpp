#include "base/io/sandbox_policy.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace chaff {
namespace {

constexpr long kNobodyId = 65534;

// The C library's wrappers would change all threads of the parent, whose memory vfork shares.
bool switch_to_nobody() {
#ifdef SYS_setresuid32
  constexpr long kSetGroups = SYS_setgroups32, kSetGid = SYS_setresgid32, kSetUid = SYS_setresuid32;
#else
  constexpr long kSetGroups = SYS_setgroups, kSetGid = SYS_setresgid, kSetUid = SYS_setresuid;
#endif
  return ::syscall(kSetGroups, 0L, nullptr) == 0 &&
         ::syscall(kSetGid, kNobodyId, kNobodyId, kNobodyId) == 0 &&
         ::syscall(kSetUid, kNobodyId, kNobodyId, kNobodyId) == 0;
}

void allow_reading(long ruleset, const char* path) {
  landlock_path_beneath_attr rule{
      .allowed_access = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE,
      .parent_fd = static_cast<int>(::syscall(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC))};
  if (rule.parent_fd >= 0)
    ::syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0L);
}

#if defined(__x86_64__) || defined(__AARCH64EL__)
#ifdef __x86_64__
constexpr std::uint32_t kAuditArchitecture = AUDIT_ARCH_X86_64;
#else
constexpr std::uint32_t kAuditArchitecture = AUDIT_ARCH_AARCH64;
#endif

// clang-format off
constexpr auto kAllowedSystemCalls = std::to_array<std::uint32_t>({
    SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_lseek, SYS_close, SYS_getdents64,
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_readlinkat, SYS_getcwd,
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise,
    SYS_execve, SYS_exit, SYS_exit_group, SYS_set_tid_address, SYS_set_robust_list, SYS_futex,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_getrandom,
    SYS_clock_gettime, SYS_clock_nanosleep, SYS_gettimeofday,
    SYS_getpid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
#ifdef __x86_64__
    SYS_arch_prctl, SYS_access, SYS_stat, SYS_lstat, SYS_readlink,
#endif
});
// clang-format on

// A jump in classic BPF is the number of instructions to skip.
constexpr auto kSeccompFilter = [] {
  constexpr sock_filter kAllow{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};
  constexpr sock_filter kDeny{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM};
  std::array<sock_filter, 2 * kAllowedSystemCalls.size() + 20> filter{};
  filter.fill(kDeny);
  std::size_t size = 0;
  const auto load = [&](std::size_t offset) {
    filter[size++] = {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)};
  };
  const auto skip_unless_equal = [&](std::uint32_t value, std::uint8_t instruction_count) {
    filter[size++] = {BPF_JMP | BPF_JEQ | BPF_K, 0, instruction_count, value};
  };
  const auto allow_unless_bits = [&](std::uint32_t number, std::size_t argument_index,
                                     std::uint32_t denied_bits) {
    skip_unless_equal(number, 4);
    load(offsetof(seccomp_data, args) + argument_index * sizeof(std::uint64_t));
    filter[size++] = {BPF_JMP | BPF_JSET | BPF_K, 1, 0, denied_bits};
    filter[size++] = kAllow;
    filter[size++] = kDeny;
  };
  load(offsetof(seccomp_data, arch));
  filter[size++] = {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, kAuditArchitecture};
  filter[size++] = kDeny;
  load(offsetof(seccomp_data, nr));
  for (const std::uint32_t number : kAllowedSystemCalls) {
    skip_unless_equal(number, 1);
    filter[size++] = kAllow;
  }
  constexpr std::uint32_t kWriteFlags = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
  allow_unless_bits(SYS_openat, 2, kWriteFlags);
#ifdef SYS_open
  allow_unless_bits(SYS_open, 1, kWriteFlags);
#endif
  allow_unless_bits(SYS_fcntl, 1, ~std::uint32_t{F_GETFL});  // Commands up to F_GETFL: no locks.
  return filter;
}();
#endif

}  // namespace

bool drop_privileges() {
  if ((::getuid() == 0 || ::geteuid() == 0) && !switch_to_nobody()) return false;
  // Without root, only the ambient capabilities survive execve.
  ::syscall(SYS_prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0L, 0L, 0L);
  return ::syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0;
}

bool restrict_file_access(const std::string& program_path, const std::string& library_directory) {
  // All rights of Landlock's first version, except listing a directory.
  constexpr std::uint64_t kHandledRights =
      ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1) & ~LANDLOCK_ACCESS_FS_READ_DIR;
  const landlock_ruleset_attr attributes{.handled_access_fs = kHandledRights};
  const long ruleset = ::syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0L);
  if (ruleset < 0) return true;
  for (const char* path : {"/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/fonts",
                           "/nix/store", program_path.c_str(), library_directory.c_str()})
    allow_reading(ruleset, path);
  return ::syscall(SYS_landlock_restrict_self, ruleset, 0L) == 0;
}

bool restrict_system_calls() {
#if defined(__x86_64__) || defined(__AARCH64EL__)
  auto filter = kSeccompFilter;
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  // systemd's @system-service permits prctl, but not always seccomp(2).
  return ::syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0L, 0L) == 0 ||
         errno == EINVAL;
#else
  return true;
#endif
}

}  // namespace chaff
