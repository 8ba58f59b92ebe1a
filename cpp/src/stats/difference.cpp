// The statistic is factor * a.k / a.n - b.k / b.n. It grows with a's rate and falls with b's, so
// for b's rate within a cell, the worst case is b's at the top and a's on the limit from the
// bottom. The test passes if every plausible cell leaves a statistic this small a chance of at most
// `level`.
#include "stats/difference.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "stats/binomial.hpp"

namespace dualfit::detail {
namespace {

constexpr double kShareForRange = 0.02;
/// In deviations of the statistic. It is what a cell's worst case gives away.
constexpr double kCellWidth = 0.05;
/// By Bernstein's inequality, this many deviations and trials from the mean hold all but 1e-10.
constexpr double kDeviations = 7, kTrials = 17, kLeftOut = 1e-9;

struct Binomial {
  Binomial(double n, double p) {
    p = std::clamp(p, 1e-300, 1 - 1e-16);
    const double reach = kDeviations * std::sqrt(n * p * (1 - p)) + kTrials, odds = p / (1 - p);
    first = std::max(std::floor(n * p - reach), 0.0);
    chances.resize(static_cast<std::size_t>(std::min(std::ceil(n * p + reach), n) - first) + 1);
    const auto mode = static_cast<std::size_t>(std::min(std::floor((n + 1) * p), n) - first);
    const auto ratio = [&](std::size_t i) {  // of chance i + 1 to chance i
      const double k = first + static_cast<double>(i);
      return odds * (n - k) / (k + 1);
    };
    double total = chances[mode] = 1;
    for (std::size_t i = mode; i + 1 < chances.size(); ++i)
      total += chances[i + 1] = chances[i] * ratio(i);
    for (std::size_t i = mode; i-- > 0;) total += chances[i] = chances[i + 1] / ratio(i);
    for (double& chance : chances) chance /= total;
  }

  double first;
  std::vector<double> chances;
};

double chance_of_as_little(double factor, const Count& a, double rate_a, const Count& b,
                           double rate_b) {
  const Binomial of_a(a.n, rate_a), of_b(b.n, rate_b);
  double total = kLeftOut, few_enough = 0;
  for (std::size_t i = 0, j = 0; j < of_b.chances.size(); ++j) {
    const double most =
        a.k + (of_b.first + static_cast<double>(j) - b.k) * a.n / (factor * b.n) + 1e-6;
    while (i < of_a.chances.size() && of_a.first + static_cast<double>(i) <= most)
      few_enough += of_a.chances[i++];
    total += of_b.chances[j] * few_enough;
  }
  return total;
}

double largest_variance(double low, double high) {
  const double rate = std::clamp(std::clamp(0.5, low, high), 0.0, 1.0);
  return rate * (1 - rate);
}

}  // namespace

Count::Count(std::int64_t events, std::size_t trials, double delta)
    : k(static_cast<double>(events)),
      n(static_cast<double>(trials)),
      level((1 - kShareForRange) * delta) {
  const auto count = static_cast<std::int64_t>(trials);
  plausible = {clopper_pearson_lower(events, count, kShareForRange * delta / 2),
               clopper_pearson_upper(events, count, kShareForRange * delta / 2)};
}

bool difference_is_below(double factor, const Count& a, const Count& b, double limit) {
  const double room = limit - (factor * a.k / a.n - b.k / b.n);
  if (room <= 0) return false;
  const auto [low, high] = b.plausible;
  const auto on_limit = [&](double rate_b) { return (limit + rate_b) / factor; };
  const double variance = factor * factor * largest_variance(on_limit(low), on_limit(high)) / a.n +
                          largest_variance(low, high) / b.n;
  // Bernstein's inequality bounds the same chance, and settles most cases at once.
  const double jump = std::max(factor / a.n, 1 / b.n);
  if (room * room >= -2 * std::log(a.level) * (variance + jump * room / 3)) return true;
  const double width = kCellWidth * std::sqrt(variance);
  for (double rate = low; rate < high && on_limit(rate) <= 1; rate += width) {
    if (chance_of_as_little(factor, a, on_limit(rate), b, std::min(rate + width, high)) > a.level)
      return false;
  }
  return true;
}

}  // namespace dualfit::detail
