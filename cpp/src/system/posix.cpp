#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <utility>

#include "system/cgroups.hpp"
#include "system/system.hpp"

namespace dualfit::detail::os {
namespace {

/// In /proc/self/stat: PF_FORKNOEXEC, and how many fields lie between the name and the flags.
constexpr unsigned long kForkedFlag = 0x40;
constexpr int kFieldsBeforeFlags = 6;
constexpr int kSoftPause = 1;                 // omp_pause_soft
constexpr std::size_t kMostAtOnce = 1 << 30;  // macOS refuses 2 GB

/// Only Linux tells.
bool forked_without_exec() {
  std::string text, skipped;
  std::ifstream stat("/proc/self/stat");
  std::getline(stat, text, '\0');
  std::istringstream fields(text.substr(text.rfind(')') + 1));  // the name may hold anything
  for (int i = 0; i < kFieldsBeforeFlags; ++i) fields >> skipped;
  unsigned long flags = 0;
  return fields >> flags && (flags & kForkedFlag) != 0;
}

}  // namespace

double usable_bytes() {
  double limit = std::min(cgroup_bytes(), static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
                                              static_cast<double>(sysconf(_SC_PAGESIZE)));
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
    limit = std::min(limit, static_cast<double>(space.rlim_cur));
  return limit;
}

double core_quota() { return cgroup_cores(); }

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

// The pool is released before each fork from now on, so only an earlier one can have left it dead.
bool thread_pool_may_be_dead() {
  // It is looked up, since another library may have loaded a runtime that is too old to have it.
  static const auto pause =
      reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "omp_pause_resource_all"));
  static std::atomic<bool> dead = forked_without_exec();
  [[maybe_unused]] static const int registered = pthread_atfork(
      [] {
        if (pause && !dead) pause(kSoftPause);
      },
      nullptr, [] { dead = dead || !pause; });
  return dead;
}

int open(const std::filesystem::path& path, Access access) {
  const int flags = access == Access::read    ? O_RDONLY
                    : access == Access::write ? O_WRONLY
                                              : O_WRONLY | O_CREAT | O_EXCL;
  return ::open(path.c_str(), flags | O_CLOEXEC, access == Access::create_own ? 0600 : 0666);
}

int duplicate(int file) { return ::fcntl(file, F_DUPFD_CLOEXEC, 0); }

int lock(const std::filesystem::path& folder) {
  const int file = open(folder, Access::read);
  if (file < 0 || ::flock(file, LOCK_EX | LOCK_NB) == 0) return file;
  const int reason = errno;
  close(file);
  errno = reason;
  return -1;
}

void close(int file) { ::close(file); }

std::ptrdiff_t read(int file, char* out, std::size_t most) {
  return ::read(file, out, std::min(most, kMostAtOnce));
}

std::ptrdiff_t write(int file, const char* bytes, std::size_t most) {
  return ::write(file, bytes, std::min(most, kMostAtOnce));
}

bool sync(int file) { return ::fsync(file) == 0; }

std::optional<std::uint64_t> size(int file) {
  struct stat about = {};
  if (::fstat(file, &about) != 0 || !S_ISREG(about.st_mode)) return std::nullopt;
  return about.st_size;
}

bool replace(const std::filesystem::path& from, const std::filesystem::path& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}

}  // namespace dualfit::detail::os
