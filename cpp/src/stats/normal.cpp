#include "stats/normal.hpp"

#include <cmath>

#include "stats/arguments.hpp"
#include "stats/crossing.hpp"

namespace dualfit::detail {

double normal_upper_quantile(double tail) {
  require_open_unit("tail", tail);
  if (tail > 0.5) return -normal_upper_quantile(1 - tail);
  const auto excess = [tail](double z) {
    return std::log(2 * tail) - std::log(std::erfc(z / std::sqrt(2.0)));
  };
  const double chernoff = std::sqrt(-2 * std::log(tail));  // P(Z > z) <= exp(-z^2 / 2)
  return first_crossing(excess, 0, chernoff, chernoff, 1e-2);
}

}  // namespace dualfit::detail
