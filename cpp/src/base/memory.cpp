#include "base/memory.hpp"

#include <cmath>

#include "base/text.hpp"
#include "system/system.hpp"

namespace dualfit::detail {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::size_t alignment(std::size_t bytes) { return bytes >= kHugePage / 2 ? kHugePage : 64; }

}  // namespace

void* allocate_lines(std::size_t bytes) {
  // Whole lines, so that two threads' buffers never share one.
  const std::size_t unit = alignment(bytes), size = round_up(bytes, unit);
  void* memory = ::operator new(size, std::align_val_t{unit});
  if (unit == kHugePage) os::prefer_huge_pages(memory, size);
  return memory;
}

void free_lines(void* memory, std::size_t bytes) noexcept {
  ::operator delete(memory, std::align_val_t{alignment(bytes)});
}

double memory_limit() { return os::usable_bytes(); }

std::string bytes_text(double bytes) {
  return concat(std::ceil(bytes / (1 << 30) * 10) / 10, " GiB");
}

}  // namespace dualfit::detail
