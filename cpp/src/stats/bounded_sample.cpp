#include "stats/bounded_sample.hpp"

#include "stats/arguments.hpp"

namespace dualfit::detail {

void require_valid(const BoundedSample& sample) {
  require_finite("low", sample.low);
  require_argument(std::isfinite(sample.high - sample.low) && sample.high >= sample.low, "high",
                   "finite and at least low", sample.high);
  require_positive("max_weight", sample.max_weight);
  for (std::size_t row = 0; row < sample.size; ++row) {
    const double value = sample.values[row];
    require_argument(value >= sample.low && value <= sample.high, "values",
                     "between low and high (declare a range that holds for every possible row)",
                     value);
    if (!sample.weights) continue;
    const double weight = sample.weights[row];
    require_argument(weight >= 0 && weight <= sample.max_weight, "weights",
                     "between 0 and max_weight", weight);
  }
}

}  // namespace dualfit::detail
