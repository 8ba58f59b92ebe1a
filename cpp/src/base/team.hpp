// All threading. One OpenMP region lasts for a whole call: the calling thread runs the algorithm
// and hands out tasks, and the others wait for them.
//
// There is no barrier. Each thread prefers its own share of the tasks, which keeps its data in its
// cache from step to step, and takes others' when it is done, so a thread that has lost its core
// holds nobody up. How work is cut into tasks never depends on the number of threads, and partial
// sums are added in task order, so neither do the results.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <vector>

#include "base/memory.hpp"
#include "dualfit/options.hpp"

namespace dualfit::detail {

class Team {
 public:
  /// Runs `body` on the calling thread. `work`, a rough count of multiply-adds in one pass, keeps
  /// small jobs from starting threads.
  static void open(const Resources& resources, double work, const std::function<void(Team&)>& body);

  int size() const { return count_of(shares_); }
  /// The threads to cut work for, where no result depends on the cut. It is `size`, except while
  /// jobs are recorded.
  int planned() const;

  /// Calls task(i, worker) for each i below `count`. The lowest task's exception is rethrown.
  template <class Task>
  void run(std::size_t count, const Task& task) {
    dispatch(count, &task, [](const void* context, std::size_t i, int worker) {
      (*static_cast<const Task*>(context))(i, worker);
    });
  }

  /// total += the sum over tasks of what task(i, worker, partial) adds to a zeroed `partial`.
  template <class Task>
  void sum(std::size_t count, std::size_t length, double* total, const Task& task) {
    const std::size_t stride = round_up(std::max<std::size_t>(length, 1), 16);
    // A lone thread adds each partial sum at once, while it is in the cache.
    const bool alone = size() == 1;
    const std::size_t wave =
        alone ? count : std::min(count, std::max<std::size_t>(size(), kPartialsLength / stride));
    partials_.clear();
    partials_.resize((alone ? 1 : wave) * stride);
    for (std::size_t first = 0; first < count; first += wave) {
      const std::size_t now = std::min(wave, count - first);
      run(now, [&](std::size_t i, int worker) {
        double* const partial = &partials_[alone ? 0 : i * stride];
        std::fill_n(partial, length, 0.0);
        task(first + i, worker, partial);
        for (std::size_t j = 0; alone && j < length; ++j) total[j] += partial[j];
      });
      if (!alone) add_partials(now, stride, length, total);
    }
  }

  /// A long task calls this now and then, so that the caller can interrupt it.
  void poll(int worker = 0);

 private:
  using Call = void (*)(const void*, std::size_t, int);
  static constexpr std::size_t kPartialsLength = 1 << 18;

  /// A worker's unclaimed tasks: the first in the high half, and the end in the low half.
  struct alignas(128) Share {
    std::atomic<std::uint64_t> range{0};
  };
  struct Abandoned {};

  Team(int threads, const Resources& resources);
  void dispatch(std::size_t count, const void* context, Call call);
  bool claim(int owner, bool from_front, std::size_t& task);
  void work(int worker);
  void serve(int worker);
  void add_partials(std::size_t count, std::size_t stride, std::size_t length, double* total);

  std::vector<Share> shares_;
  const Resources& resources_;
  std::chrono::steady_clock::time_point next_poll_;
  Buffer<double> partials_;
  const void* context_ = nullptr;
  Call call_ = nullptr;
  alignas(128) std::atomic<std::size_t> unfinished_{0};
  alignas(128) std::atomic<std::size_t> failed_task_{SIZE_MAX};
  std::atomic<bool> closing_{false}, interrupted_{false};
  std::atomic<int> sleepers_{0};
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable wake_;
};

/// One T for each worker, each on cache lines of its own.
template <class T>
class PerWorker {
 public:
  explicit PerWorker(const Team& team) : slots_(team.size()) {}
  T& operator[](int worker) { return slots_[worker].value; }

 private:
  struct alignas(128) Slot {
    T value;
  };
  std::vector<Slot> slots_;
};

}  // namespace dualfit::detail
