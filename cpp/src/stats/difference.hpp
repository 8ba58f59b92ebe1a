// An exact, unconditional test that compares two rates (Berger and Boos, 1994).
#pragma once

#include <cstdint>

#include "base/interval.hpp"

namespace dualfit::detail {

/// Events among independent trials, ready for tests at level `delta`.
struct Count {
  Count(std::int64_t events, std::size_t trials, double delta);

  double k, n;
  Interval plausible;  ///< misses the true rate with a small share of delta
  double level;        ///< the rest of delta
};

/// Whether the counts show that factor * a's rate - b's rate is below `limit`. If it is not, they
/// do so with probability at most delta. `factor` is positive.
bool difference_is_below(double factor, const Count& a, const Count& b, double limit);

}  // namespace dualfit::detail
