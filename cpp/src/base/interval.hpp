// Ranges of numbers. Either end may be infinite.
#pragma once

#include <algorithm>

namespace dualfit::detail {

struct Interval {
  double lower;
  double upper;

  /// Adds weight * x, where a weight of 0 tames even an infinite x.
  void add(double weight, Interval x) {
    if (weight == 0) return;
    lower += weight * (weight > 0 ? x.lower : x.upper);
    upper += weight * (weight > 0 ? x.upper : x.lower);
  }
  void include(double x) { lower = std::min(lower, x), upper = std::max(upper, x); }
  /// The largest absolute value in it.
  double magnitude() const { return std::max(-lower, upper); }
};

}  // namespace dualfit::detail
