#include "stats/binomial.hpp"

#include <cmath>

#include "stats/arguments.hpp"
#include "stats/crossing.hpp"

namespace dualfit::detail {
namespace {

constexpr double kTwoPi = 6.283185307179586;

// ln m! minus Stirling's approximation of it, for a whole m >= 1.
double stirling_remainder(double m) {
  if (m < 30) {
    double factorial = 1;  // std::lgamma writes a global, so threads cannot share it
    for (double i = 2; i <= m; ++i) factorial *= i;
    return std::log(factorial / std::pow(m, m)) + m - std::log(kTwoPi * m) / 2;
  }
  const double r = 1 / (m * m);
  return (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r / 1680))) / m;
}

// count ln(count / mean) + mean - count. When the two are close the terms cancel, and the series
// of ln((1 + v) / (1 - v)) is summed instead.
double deviance(double count, double mean) {
  const double v = (count - mean) / (count + mean);
  if (std::abs(v) > 0.1) return count * (std::log(count) - std::log(mean)) + mean - count;
  double series = 0;
  for (int power = 19; power >= 3; power -= 2) series = (series + 1.0 / power) * v * v;
  return v * (count - mean + 2 * count * series);
}

// Here and below q = 1 - p is passed as well, because either may be too small to recover from the
// other. The saddle-point form avoids differences of log-factorials, which keep two digits at 1e12.
double log_pmf(double k, double n, double p, double q) {
  if (k == 0) return n * (p < q ? std::log1p(-p) : std::log(q));
  return stirling_remainder(n) - stirling_remainder(k) - stirling_remainder(n - k) -
         deviance(k, n * p) - deviance(n - k, n * q) + std::log(n / (kTwoPi * k * (n - k))) / 2;
}

// ln P(Bin(n, p) <= k) for k < n, summed from k downwards. The terms must fall: k <= (n + 1) p.
double log_falling_tail(double k, double n, double p, double q) {
  double sum = 1, term = 1;
  for (double j = k; j > 0 && term > 1e-20 * sum; --j) {
    term *= j * q / ((n - j + 1) * p);
    sum += term;
  }
  return log_pmf(k, n, p, q) + std::log(sum);
}

// ln P(Bin(n, p) <= k) for 0 <= k < n.
double log_cdf(double k, double n, double p, double q) {
  if (k <= (n + 1) * p) return log_falling_tail(k, n, p, q);
  return std::log1p(-std::exp(log_falling_tail(n - k - 1, n, q, p)));
}

double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

// The logit of the upper bound, for k < n. On this scale both the bound and its complement, which
// is the lower bound for n - k events, keep their relative precision.
double upper_logit(double k, double n, double delta) {
  const auto excess = [=](double logit) {
    return std::log(delta) - log_cdf(k, n, sigmoid(logit), sigmoid(-logit));
  };
  const double centre = std::log((k + 0.5) / (n - k + 0.5));
  const double spread = std::sqrt(1 / (k + 0.5) + 1 / (n - k + 0.5));
  double start = centre;
  for (double back = spread; excess(start) >= 0; back *= 2) start -= back;  // only for large delta
  return first_crossing(excess, start, 750, spread * std::sqrt(1 - 2 * std::log(delta)), 1e-2);
}

void require_counts(std::int64_t k, std::int64_t n, double delta) {
  require_trials(n);
  require_argument(k >= 0 && k <= n, "k", "between 0 and n", k);
  require_open_unit("delta", delta);
}

}  // namespace

double clopper_pearson_upper(std::int64_t k, std::int64_t n, double delta) {
  require_counts(k, n, delta);
  if (k == n) return 1;
  return sigmoid(upper_logit(static_cast<double>(k), static_cast<double>(n), delta));
}

double clopper_pearson_lower(std::int64_t k, std::int64_t n, double delta) {
  require_counts(k, n, delta);
  if (k == 0) return 0;
  return sigmoid(-upper_logit(static_cast<double>(n - k), static_cast<double>(n), delta));
}

std::int64_t most_events_allowed(std::int64_t n, double limit, double delta) {
  require_trials(n);
  require_open_unit("limit", limit);
  require_open_unit("delta", delta);
  std::int64_t passes = -1, fails = n;
  while (fails - passes > 1) {
    const std::int64_t k = passes + (fails - passes) / 2;
    const double tail = log_cdf(static_cast<double>(k), static_cast<double>(n), limit, 1 - limit);
    (tail <= std::log(delta) ? passes : fails) = k;
  }
  return passes;
}

double clopper_pearson_power(std::int64_t n, double rate, double limit, double delta) {
  require_closed_unit("rate", rate);
  const std::int64_t k = most_events_allowed(n, limit, delta);
  if (k < 0 || rate == 1) return 0;
  if (rate == 0) return 1;
  return std::exp(log_cdf(static_cast<double>(k), static_cast<double>(n), rate, 1 - rate));
}

}  // namespace dualfit::detail
