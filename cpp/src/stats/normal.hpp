// The standard normal distribution, for planning and for bounds marked as approximate.
#pragma once

namespace dualfit::detail {

// The z with P(Z > z) = tail. Taking the tail, not 1 - tail, keeps tiny levels exact.
double normal_upper_quantile(double tail);

}  // namespace dualfit::detail
