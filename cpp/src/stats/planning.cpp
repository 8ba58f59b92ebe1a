#include "stats/planning.hpp"

#include <algorithm>
#include <cmath>

#include "stats/arguments.hpp"
#include "stats/normal.hpp"

namespace dualfit::detail {
namespace {

// The n at which the test's width plus the sampling noise equals the slack.
double rows_to_separate(double sigma_at_limit, double sigma, double slack, double delta,
                        double beta) {
  require_open_unit("delta", delta);
  require_open_unit("beta", beta);
  const double spread =
      normal_upper_quantile(delta) * sigma_at_limit + normal_upper_quantile(beta) * sigma;
  const double root = std::max(spread, 0.0) / slack;
  return std::max(1.0, std::ceil(root * root));
}

}  // namespace

double normal_width(double sigma, double n, double delta) {
  require_non_negative("sigma", sigma);
  require_positive("n", n);
  require_open_unit("delta", delta);
  return normal_upper_quantile(delta) * sigma / std::sqrt(n);
}

double training_margin(double width, double sigma, double n_holdout, double n_train, int n_active,
                       double beta) {
  require_non_negative("width", width);
  require_positive("n_holdout", n_holdout);
  require_positive("n_train", n_train);
  require_argument(n_active >= 1, "n_active", "at least 1", n_active);
  require_open_unit("beta", beta);
  // Both samples are noisy, and their variances add.
  return width + normal_width(sigma, 1 / (1 / n_holdout + 1 / n_train), beta / n_active);
}

double sample_size_zero_events(double limit, double delta) {
  require_open_unit("limit", limit);
  require_open_unit("delta", delta);
  return std::ceil(std::log(delta) / std::log1p(-limit));
}

double sample_size_rate(double rate, double limit, double delta, double beta) {
  require_closed_unit("rate", rate);
  require_open_unit("limit", limit);
  require_argument(rate != limit, "rate", "different from limit (no sample separates them)", rate);
  const double normal =
      rows_to_separate(std::sqrt(limit * (1 - limit)), std::sqrt(rate * (1 - rate)),
                       std::abs(limit - rate), delta, beta);
  // For rare events the approximation falls below what even a perfect sample needs.
  return std::max(normal, sample_size_zero_events(rate < limit ? limit : 1 - limit, delta));
}

double sample_size_normal(double sigma, double slack, double delta, double beta) {
  require_non_negative("sigma", sigma);
  require_positive("slack", slack);
  return rows_to_separate(sigma, sigma, slack, delta, beta);
}

}  // namespace dualfit::detail
