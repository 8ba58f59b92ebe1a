#include "stats/cvar.hpp"

#include <algorithm>
#include <vector>

#include "stats/arguments.hpp"
#include "stats/betting.hpp"

namespace dualfit::detail {
namespace {

// The sample of (loss - threshold)+, whose values live in `storage`.
BoundedSample excess_over(BoundedSample sample, double threshold, std::vector<double>& storage) {
  storage.resize(sample.size);
  std::transform(sample.values, sample.values + sample.size, storage.begin(),
                 [threshold](double loss) { return std::max(loss - threshold, 0.0); });
  sample.values = storage.data();
  sample.low = 0;
  sample.high -= threshold;
  return sample;
}

void require_tail(const BoundedSample& sample, double alpha, double delta) {
  require_argument(alpha > 0 && alpha <= 1, "alpha", "above 0 and at most 1", alpha);
  require_open_unit("delta", delta);
  require_valid(sample);
}

// `least_excess(share)` bounds the mean excess over a threshold that far along the range.
template <class Excess>
double least_over_cells(Interval range, double alpha, int cells, const Excess& least_excess) {
  double bound = range.upper;
  for (int i = 0; i < cells; ++i) {
    // A cell's bound is at least its left edge, so cells beyond the best bound cannot lower it.
    const double edge = range.lower + (range.upper - range.lower) * i / cells;
    if (edge >= bound) break;
    bound = std::min(bound, edge + least_excess((i + 1.0) / cells) / alpha);
  }
  return bound;
}

}  // namespace

double cvar_upper(const BoundedSample& sample, double alpha, double threshold, double delta) {
  require_tail(sample, alpha, delta);
  require_argument(threshold >= sample.low && threshold <= sample.high, "threshold",
                   "between low and high", threshold);
  std::vector<double> storage;
  const double excess = betting_upper(excess_over(sample, threshold, storage), delta);
  return std::min(sample.high, threshold + excess / alpha);
}

double cvar_lower(const BoundedSample& sample, double alpha, int cells, double delta) {
  require_tail(sample, alpha, delta);
  require_argument(cells >= 1, "cells", "at least 1", cells);
  std::vector<double> storage;
  return least_over_cells({sample.low, sample.high}, alpha, cells, [&](double share) {
    const double threshold = std::min(sample.high, sample.low + (sample.high - sample.low) * share);
    return betting_lower(excess_over(sample, threshold, storage), delta);
  });
}

double cvar_lower(const Batches& batches, double alpha, int cells, double delta) {
  return least_over_cells(batches.range, alpha, cells, [&](double share) {
    return betting_bound(batches.excess_over(share), -1, delta);
  });
}

}  // namespace dualfit::detail
