// The quadratic program behind each second-order step.
#pragma once

#include "base/team.hpp"
#include "solve/algebra.hpp"

namespace dualfit::detail {

/// Minimise |p|^2 / 2 + g.p + the sum over i of the largest m (c_i + B_i p) with m in
/// [lower_i, upper_i]. That is c + Bp <= 0 (or = 0) while it costs less than the bounds to obey, so
/// there is always a solution, whether the inequalities conflict, repeat or depend on each other.
struct QuadraticProgram {
  const Matrix& b;
  const Vector &g, &c, &lower, &upper;
  std::vector<Eigen::Index> likely = {};  ///< to be active, with multipliers that start from 0
  /// If given, it sees each solution's step, and may append inequalities. It says whether it did.
  std::function<bool(const Vector& step)> extend = nullptr;
};

struct QuadraticSolution {
  Vector step;
  Vector multipliers;  ///< exactly 0 for a slack inequality
};

/// A dual active-set method, after Goldfarb and Idnani, with bounds on the multipliers.
QuadraticSolution solve(Team& team, const QuadraticProgram& program);

}  // namespace dualfit::detail
