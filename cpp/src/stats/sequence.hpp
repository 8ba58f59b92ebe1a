// Bounds on a mean that hold at every moment at once, from running sums.
#pragma once

#include "stats/batches.hpp"

namespace dualfit::detail {

/// Of values x in [0, 1], with weights v in [0, 1]: the sums by v, and by its square. The chance
/// that the interval ever misses E[v x] / E[v], however often it is taken as rows arrive, is at
/// most delta.
Interval anytime_interval(const PowerSums& by_weight, const PowerSums& by_square, double delta);

}  // namespace dualfit::detail
