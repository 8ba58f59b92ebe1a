// Aligned storage, and what the machine has of it.
#pragma once

#include <cstddef>
#include <limits>
#include <new>
#include <string>
#include <utility>
#include <vector>

namespace dualfit::detail {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

template <class A, class B>
constexpr A divide_up(A count, B step) {
  return (count + static_cast<A>(step) - 1) / static_cast<A>(step);
}

template <class A, class B>
constexpr A round_up(A count, B step) {
  return divide_up(count, step) * static_cast<A>(step);
}

template <class Container>
int count_of(const Container& items) {
  return static_cast<int>(items.size());
}

/// Aligned to a cache line, and for large sizes on huge pages, which spare most page faults.
void* allocate_lines(std::size_t bytes);
void free_lines(void* memory, std::size_t bytes) noexcept;

/// Leaves numbers uninitialised on `resize`; `assign` fills them.
template <class T>
struct LineAllocator {
  using value_type = T;

  LineAllocator() = default;
  template <class U>
  LineAllocator(const LineAllocator<U>&) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_lines(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) { free_lines(memory, count * sizeof(T)); }
  template <class U>
  void construct(U*) {}
  template <class U, class From>
  void construct(U* place, From&& from) {
    new (place) U(std::forward<From>(from));
  }
  bool operator==(const LineAllocator&) const { return true; }
  bool operator!=(const LineAllocator&) const { return false; }
};

template <class T>
using Buffer = std::vector<T, LineAllocator<T>>;

/// The bytes that this process may use: physical memory, under any container or process limit.
double memory_limit();
std::string bytes_text(double bytes);

}  // namespace dualfit::detail
