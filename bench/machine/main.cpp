// What this machine gives dualfit: the kernels' GFLOP/s, and the scaling by thread count.
// Usage: dualfit_machine [most threads] [part of a row's name]. It prints Markdown tables.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <random>
#include <thread>

#include "base/job_record.hpp"
#include "base/memory.hpp"
#include "dualfit/dualfit.hpp"
#include "simd/dispatch.hpp"

namespace {

using namespace dualfit;

/// What handing out a job and waiting for it is taken to cost, in the prediction.
constexpr double kJobSeconds = 1e-6;

double seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double best_seconds(int rounds, const std::function<void()>& work) {
  double best = detail::kInfinity;
  for (int round = 0; round < rounds; ++round) best = std::min(best, seconds(work));
  return best;
}

template <class T>
double gflops(const simd::Kernels& table, int m, int n, int k) {
  const detail::Buffer<T> a(m * k, T(1)), b(k * n, T(1));
  detail::Buffer<T> c(m * n, T(0));
  const double flops = 2.0 * m * n * k;
  return flops / 1e9 / best_seconds(static_cast<int>(2e9 / flops) + 3, [&] {
           simd::kernels_of<T>(table).multiply(
               {m, n, k, a.data(), k, 1, b.data(), n, c.data(), n, false});
         });
}

void report_kernels() {
  std::puts(
      "| GFLOP/s on one core | float, a panel | float, 512³ | double, 512³ |\n|---|--:|--:|--:|");
  for (const simd::Kernels* table : simd::usable_kernels()) {
    if (table->name == std::string("wide")) continue;  // exists only to be tested
    std::printf("| %s | %.0f | %.0f | %.0f |\n", table->name,
                gflops<float>(*table, 64, simd::kPanel, 256), gflops<float>(*table, 512, 512, 512),
                gflops<double>(*table, 512, 512, 512));
  }
}

struct Workload {
  const char* name;
  std::size_t rows, columns;
  Architecture model;
  int epochs;  // 0 for the exact solver
};

void report_scaling(const Workload& work, const std::vector<int>& teams) {
  std::mt19937_64 random(0);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> x(work.rows * work.columns);
  std::vector<double> y(work.rows);
  for (float& value : x) value = uniform(random);
  for (std::size_t r = 0; r < work.rows; ++r) {
    y[r] = x[r * work.columns] + x[r * work.columns + 1] + 1.5F * uniform(random) > 0.5F;
  }
  Specification specification;
  specification.task.classes = {0, 1};
  specification.model = work.model;
  specification.constraints = {log_loss().label(1) <= 0.6};
  const auto fit = [&](int threads) {
    Options options;
    options.resources.threads = threads;
    if (work.epochs > 0) options.solver = Stochastic{work.epochs, {}, {}, false};
    Problem(specification, {Table::dense(x.data(), work.rows, work.columns), y.data()},
            options.resources)
        .solve(options);
  };

  const int rounds = std::holds_alternative<Linear>(work.model) ? 3 : 1;
  const double alone = best_seconds(rounds, [&] { fit(1); });
  std::vector<detail::JobRecord> jobs;
  detail::record_jobs(&jobs);
  const double recorded = seconds([&] { fit(1); });
  detail::record_jobs(nullptr);
  // Each job's tasks are taken to be equal, and memory to keep up.
  const auto predicted = [&](std::size_t cores) {
    double total = recorded;
    for (const detail::JobRecord& job : jobs) {
      if (job.tasks < 2) continue;
      const auto turns = static_cast<double>(detail::divide_up(job.tasks, cores));
      total += job.seconds * (turns / static_cast<double>(job.tasks) - 1) + kJobSeconds;
    }
    return alone / total;
  };
  double shared = 0;
  for (const detail::JobRecord& job : jobs) shared += job.tasks > 1 ? job.seconds : 0;

  std::printf("| %s | %.2f s |", work.name, alone);
  for (int threads : teams)
    std::printf(" %.2f× |", alone / best_seconds(rounds, [&] { fit(threads); }));
  std::printf(" %.1f%% | %.1f× | %.1f× |\n", 100 * (1 - shared / recorded), predicted(8),
              predicted(64));
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  const int most =
      argc > 1 ? std::atoi(argv[1]) : static_cast<int>(std::thread::hardware_concurrency());
  std::vector<int> teams;
  for (int threads = 2; threads < 2 * most; threads *= 2) teams.push_back(std::min(threads, most));
  report_kernels();

  std::printf("\n| Whole fit | One thread |");
  for (int threads : teams) std::printf(" %d threads, measured |", threads);
  std::printf(" Serial share | 8 cores, predicted | 64 cores, predicted |\n|---|--:|");
  for (std::size_t i = 0; i < teams.size() + 3; ++i) std::printf("--:|");
  std::puts("");
  MLP wide, deep;
  wide.hidden = {256}, wide.activation = "sigmoid", deep.hidden = {256, 256};
  wide.inputs = deep.inputs = "standard";
  for (const Workload& work :
       {Workload{"linear, 1,000,000 × 100", 1'000'000, 100, Linear{}, 0},
        Workload{"`Additive`, 1,000,000 × 20", 1'000'000, 20, Additive{}, 0},
        Workload{"kernel of rank 1,000, 1,000,000 × 20", 1'000'000, 20, Kernel{}, 0},
        Workload{"256 units, 1,000,000 × 14, 2 epochs", 1'000'000, 14, wide, 2},
        Workload{"(256, 256) units, 1,000,000 × 128, 2 epochs", 1'000'000, 128, deep, 2}}) {
    if (argc < 3 || std::strstr(work.name, argv[2])) report_scaling(work, teams);
  }
}
