#include "base/team.hpp"

#include <cmath>
#include <thread>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/job_record.hpp"
#include "base/text.hpp"
#include "system/system.hpp"

namespace dualfit::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kPollInterval = std::chrono::milliseconds(50);
constexpr auto kPatience = std::chrono::milliseconds(2);  // an idle worker sleeps after this
constexpr int kSpins = 400;                               // before it offers its core to others
constexpr double kWorkPerThread = 3e5;
constexpr int kMostThreads = 1024;

thread_local std::vector<JobRecord>* recorded = nullptr;

void relax(int spins) {
  if (spins > kSpins) return std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

bool has_tasks(std::uint64_t range) { return (range >> 32) < (range & 0xffffffffU); }

#ifdef _OPENMP
thread_local bool leading = false;

int usable_threads(int wanted) {
  static const int quota =
      static_cast<int>(std::min<double>(std::ceil(os::core_quota()), kMostThreads));
  // A call made from a callback is inside a team already.
  if (omp_in_parallel() || leading) return 1;
  return wanted > 0 ? wanted : std::min(omp_get_max_threads(), quota);
}
#else
int usable_threads(int) { return 1; }
#endif

}  // namespace

Team::Team(int threads, const Resources& resources)
    : shares_(threads), resources_(resources), next_poll_(Clock::now() + kPollInterval) {}

void Team::open(const Resources& resources, double work, const std::function<void(Team&)>& body) {
  if (resources.threads < 0) {
    fail("threads must be 0 (every core) or positive, got ", resources.threads, ".");
  }
  const int worthwhile =
      static_cast<int>(std::clamp<double>(work / kWorkPerThread, 1, kMostThreads));
  Team team(std::min(usable_threads(resources.threads), worthwhile), resources);
  if (team.size() == 1) return body(team);
#ifdef _OPENMP
  std::exception_ptr error;
  const auto lead = [&] {
    leading = true;
    try {
      body(team);
    } catch (...) {
      error = std::current_exception();  // an exception that left the region would abort
    }
    leading = false;
    const std::lock_guard<std::mutex> lock(team.mutex_);
    team.closing_ = true;
    team.wake_.notify_all();
  };
  if (os::thread_pool_may_be_dead()) {
    std::thread fresh([&team] {  // and so with a pool of its own
#pragma omp parallel num_threads(team.size() - 1)
      team.serve(omp_get_thread_num() + 1);
    });
    lead();
    fresh.join();
  } else {
#pragma omp parallel num_threads(team.size())
    omp_get_thread_num() > 0 ? team.serve(omp_get_thread_num()) : lead();
  }
  if (error) std::rethrow_exception(error);
#endif
}

void Team::poll(int worker) {
  if (worker == 0 && resources_.cancel && resources_.cancel->load(std::memory_order_relaxed)) {
    interrupted_ = true;
    throw Cancelled();
  }
  if (worker > 0) {
    if (interrupted_.load(std::memory_order_relaxed)) throw Abandoned{};
  } else if (resources_.poll && Clock::now() >= next_poll_) {
    try {
      resources_.poll();
    } catch (...) {
      interrupted_ = true;
      throw;
    }
    next_poll_ = Clock::now() + kPollInterval;
  }
}

void record_jobs(std::vector<JobRecord>* records) { recorded = records; }

int Team::planned() const { return recorded ? kRecordedThreads : size(); }

void Team::dispatch(std::size_t count, const void* context, Call call) {
  poll();
  if (size() == 1 || count <= 1) {
    const auto start = recorded ? Clock::now() : Clock::time_point();
    for (std::size_t i = 0; i < count; ++i) call(context, i, 0);
    if (recorded)
      recorded->push_back({count, std::chrono::duration<double>(Clock::now() - start).count()});
    return;
  }
  context_ = context;
  call_ = call;
  unfinished_.store(count, std::memory_order_relaxed);
  const std::size_t workers = shares_.size();
  for (std::size_t w = workers; w-- > 0;) {
    const std::uint64_t first = divide_up(count * w, workers),
                        end = divide_up(count * (w + 1), workers);
    shares_[w].range = first << 32 | end;
  }
  if (sleepers_ > 0) {
    const std::lock_guard<std::mutex> lock(mutex_);
    wake_.notify_all();
  }
  work(0);
  for (int spins = 0; unfinished_.load(std::memory_order_acquire) > 0; spins += spins <= kSpins) {
    relax(spins);
  }
  if (failed_task_ != SIZE_MAX) {
    failed_task_ = SIZE_MAX;
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
}

bool Team::claim(int owner, bool from_front, std::size_t& task) {
  std::atomic<std::uint64_t>& range = shares_[owner].range;
  for (std::uint64_t seen = range.load(); has_tasks(seen);) {
    task = from_front ? seen >> 32 : (seen & 0xffffffffU) - 1;
    if (range.compare_exchange_weak(seen, from_front ? seen + (1ULL << 32) : seen - 1)) return true;
  }
  return false;
}

void Team::work(int worker) {
  std::size_t finished = 0;
  for (int step = 0; step < size(); ++step) {
    for (std::size_t task = 0; claim((worker + step) % size(), step == 0, task); ++finished) {
      try {
        if (task < failed_task_ && !interrupted_) call_(context_, task, worker);
      } catch (const Abandoned&) {
        // The calling thread holds the reason.
      } catch (...) {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (task < failed_task_ || (worker == 0 && interrupted_)) {
          failed_task_ = worker == 0 && interrupted_ ? 0 : task;
          error_ = std::current_exception();
        }
      }
    }
  }
  if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
}

void Team::serve(int worker) {
  const auto called = [&] { return closing_ || has_tasks(shares_[worker].range); };
  while (!closing_) {
    work(worker);
    Clock::time_point bedtime;
    for (int spins = 0; !called(); ++spins) {
      relax(spins);
      if (spins == kSpins) bedtime = Clock::now() + kPatience;
      if (spins <= kSpins || Clock::now() < bedtime) continue;
      std::unique_lock<std::mutex> lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, called);
      --sleepers_;
      break;
    }
  }
}

void Team::add_partials(std::size_t count, std::size_t stride, std::size_t length, double* total) {
  constexpr std::size_t kSlice = 4096;
  run(divide_up(length, kSlice), [&](std::size_t slice, int) {
    const std::size_t first = slice * kSlice, end = std::min(length, first + kSlice);
    for (std::size_t i = 0; i < count; ++i) {
      const double* partial = &partials_[i * stride];
      for (std::size_t j = first; j < end; ++j) total[j] += partial[j];
    }
  });
}

}  // namespace dualfit::detail
