#include "base/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "base/text.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::size_t alignment(std::size_t bytes) { return bytes >= kHugePage / 2 ? kHugePage : 64; }

}  // namespace

void* allocate_lines(std::size_t bytes) {
  // Whole lines, so that two threads' buffers never share one.
  const std::size_t unit = alignment(bytes), size = round_up(bytes, unit);
  void* memory = ::operator new(size, std::align_val_t{unit});
#ifdef MADV_HUGEPAGE
  if (unit == kHugePage) madvise(memory, size, MADV_HUGEPAGE);
#endif
  return memory;
}

void free_lines(void* memory, std::size_t bytes) noexcept {
  ::operator delete(memory, std::align_val_t{alignment(bytes)});
}

double memory_limit() {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(getpagesize());
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double bytes = 0; std::ifstream(path) >> bytes) limit = std::min(limit, bytes);
  }
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) {
    limit = std::min(limit, static_cast<double>(space.rlim_cur));
  }
  return limit;
}

std::string bytes_text(double bytes) {
  return concat(std::ceil(bytes / (1 << 30) * 10) / 10, " GiB");
}

}  // namespace dualfit::detail
