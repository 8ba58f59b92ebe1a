// The least log-wealth of a bet on held-out rows, over a ball of heads: see docs/formulas.md.
#pragma once

#include <map>

#include "train/held_out_risk.hpp"

namespace dualfit::detail {

/// For each row, a function of its weighted loss y that lies below ln(1 + bet (y + offset)), and is
/// convex in the scores.
struct LogWealth {
  /// The chord up to y = `knot`; or, for y = `weight` times that loss, the function itself until
  /// the loss reaches `knot`, and then its tangent in the margin.
  enum class Kind { chord, log_loss, squared_error };
  Kind kind;
  double bet;
  std::vector<double> offset, weight, knot;

  /// The value, and its derivative in y.
  std::pair<double, double> at(std::size_t row, double y) const;
};

/// The mean of `wealth` over some rows, in this `unit`, as a function of theta / radius.
struct BallProblem {
  const HeldOutRisk& held;
  std::map<int, std::vector<double>> weights;  ///< by loss, on every row
  std::vector<std::size_t> rows;               ///< those of `wealth`
  LogWealth wealth;
  double radius, unit;
  /// Of a like function, to start with; or empty. It is left as the search last measured it.
  Buffer<double>& hessian;
};

struct BallTangent {
  std::vector<double> point, gradient;
  double value;
};

/// A plane below the function, whose minimum over the ball is within `tolerance` of the function's
/// if the search succeeds. Any such plane proves a bound.
BallTangent lowest_tangent(const BallProblem& problem, double tolerance);

}  // namespace dualfit::detail
