#include "stats/loss_ranges.hpp"

#include <algorithm>
#include <cmath>

#include "stats/arguments.hpp"

namespace dualfit::detail {

double largest_response(HiddenUnit unit, double change) {
  if (unit == HiddenUnit::kSigmoid) return std::tanh(change / 4);
  if (unit == HiddenUnit::kTanh) return 2 * std::tanh(change / 2);
  return change;
}

double logistic_range(double max_score) {
  require_non_negative("max_score", max_score);
  return max_score + std::log1p(std::exp(-max_score));
}

double kl_range(double shift) {
  require_non_negative("shift", shift);
  return std::min(shift * shift / 8, shift);
}

double logit_shift_bound(const std::vector<double>& output_weights,
                         const std::vector<double>& changes, HiddenUnit unit) {
  require_argument(changes.size() == output_weights.size(), "the length of changes",
                   "that of output_weights", changes.size());
  double up = 0, down = 0;
  for (std::size_t k = 0; k < changes.size(); ++k) {
    require_finite("output_weights", output_weights[k]);
    require_finite("changes", changes[k]);
    const double effect = output_weights[k] * largest_response(unit, changes[k]);
    (effect > 0 ? up : down) += std::abs(effect);
  }
  return std::max(up, down);
}

}  // namespace dualfit::detail
