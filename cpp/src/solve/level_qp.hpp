// The program of qp.hpp, for many inequalities that each touch one level. An active-set method adds
// them one at a time, and so takes the cube of their number. This takes time in proportion.
#pragma once

#include "solve/jacobian.hpp"
#include "solve/qp.hpp"

namespace dualfit::detail {

struct LevelProgram {
  const Jacobian& b;
  const Vector &g, &c, &lower, &upper;
  const Vector& lengths;  ///< of the rows, but for their caps, which would dwarf the rest
  const Vector& start;    ///< multipliers
};

/// The method of multipliers, with Newton's method on each piecewise quadratic (Rockafellar, 1976).
QuadraticSolution solve(Team& team, const LevelProgram& program);

}  // namespace dualfit::detail
